#include "base/pool.h"

#include "base/compiler.h"

#include <pthread.h>
#include <sched.h>

enum {
    MOST_CPUS = 8192 /* Of any Linux. It refuses a set that is smaller than its own. */
};

struct worker {
    pthread_t thread;
    void (*work)(void *self, unsigned worker);
    void *self;
    unsigned index;
};

static void *run_worker(void *argument)
{
    const struct worker *worker = argument;
    worker->work(worker->self, worker->index);
    return NULL;
}

void aux_pool_run(unsigned count, void (*work)(void *self, unsigned worker), void *self)
{
    struct worker workers[AUX_MAX_WORKERS];
    unsigned started = 1;
    for (; started < AUX_MIN(count, AUX_MAX_WORKERS); started++) {
        struct worker *worker = &workers[started];
        *worker = (struct worker){.work = work, .self = self, .index = started};
        if (pthread_create(&worker->thread, NULL, run_worker, worker))
            break;
    }
    work(self, 0);
    while (--started)
        pthread_join(workers[started].thread, NULL);
}

unsigned aux_available_cpus(void)
{
    cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof cpus, cpus) ? 1 : (unsigned)CPU_COUNT_S(sizeof cpus, cpus);
}
