/*
 * Three threads serve requests, each from a cache of its own. Nearly every request is quick, but a
 * few take thousands of times as long: too few for a sampling profiler to explain.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WORKERS = 3,
    REQUESTS = 12000, /* For each worker. */
    KEYS = 50000,
};

struct entry {
    uint64_t key, value;
};

struct worker {
    pthread_t thread;
    unsigned seed;
    struct entry *table;
    size_t capacity, count;
    uint64_t total;
};

static struct entry *find_slot(const struct worker *worker, uint64_t key)
{
    size_t slot = (key * 0x9e3779b97f4a7c15 >> 32) % worker->capacity;
    while (worker->table[slot].key && worker->table[slot].key != key)
        slot = (slot + 1) % worker->capacity;
    return &worker->table[slot];
}

static void grow_table(struct worker *worker)
{
    struct entry *old = worker->table;
    const size_t old_capacity = worker->capacity;
    worker->capacity = old_capacity ? old_capacity * 8 : 512;
    worker->table = calloc(worker->capacity, sizeof *worker->table);
    if (!worker->table)
        abort();
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *find_slot(worker, old[i].key) = old[i];
    free(old);
}

static uint64_t square_root(uint64_t key)
{
    uint64_t root = key;
    while (root * root > key)
        root = (root + key / root) / 2;
    return root;
}

static uint64_t handle_request(struct worker *worker, uint64_t key)
{
    if (worker->count >= worker->capacity / 4)
        grow_table(worker);
    struct entry *entry = find_slot(worker, key);
    if (!entry->key) {
        *entry = (struct entry){key, square_root(key)};
        worker->count++;
    }
    return entry->value;
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), "worker");
    grow_table(worker);
    for (int i = 0; i < REQUESTS; i++)
        worker->total += handle_request(worker, 1 + (uint64_t)rand_r(&worker->seed) % KEYS);
    free(worker->table);
    return NULL;
}

int main(void)
{
    struct worker workers[WORKERS];
    for (unsigned i = 0; i < WORKERS; i++) {
        workers[i] = (struct worker){.seed = i};
        if (pthread_create(&workers[i].thread, NULL, serve, &workers[i]) != 0)
            return 1;
    }
    for (unsigned i = 0; i < WORKERS; i++)
        pthread_join(workers[i].thread, NULL);
    printf("served %d requests\n", WORKERS * REQUESTS);
    return 0;
}
