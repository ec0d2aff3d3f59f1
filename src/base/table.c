#include "base/table.h"

#include <stdlib.h>
#include <sys/random.h>

enum {
    /* Of full slots in a row. In a table that is half full, chance gives no run this long. */
    LONGEST_RUN = 256,
    FIRST_BITS = 4,
};

struct aux_table_slot {
    uint64_t key;
    void *value; /* NULL in a free slot. */
};

static size_t capacity(const struct aux_table *table)
{
    return table->slots ? (size_t)1 << table->bits : 0;
}

static uint64_t scramble(uint64_t key, uint32_t salt)
{
    const uint64_t spread = aux_hash(key ^ salt, 64) * salt;
    return spread ^ spread >> 32;
}

static struct aux_table_slot *probe(const struct aux_table *table, uint64_t key)
{
    size_t index = aux_hash(table->salt ? scramble(key, table->salt) : key, table->bits);
    while (table->slots[index].value && table->slots[index].key != key)
        index = (index + 1) & (capacity(table) - 1);
    return &table->slots[index];
}

static bool rebuild(struct aux_table *table, unsigned bits, uint32_t salt)
{
    struct aux_table built = {.count = table->count, .bits = bits, .salt = salt};
    built.slots = calloc((size_t)1 << bits, sizeof *built.slots);
    if (!built.slots)
        return false;
    for (size_t i = 0; i < capacity(table); i++)
        if (table->slots[i].value)
            *probe(&built, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = built;
    return true;
}

/* The full slots that adjoin this one on both sides. */
static size_t run_around(const struct aux_table *table, const struct aux_table_slot *slot)
{
    const size_t index = (size_t)(slot - table->slots), mask = capacity(table) - 1;
    size_t before = 0, after = 0;
    while (table->slots[(index - before - 1) & mask].value)
        before++;
    while (table->slots[(index + after + 1) & mask].value)
        after++;
    return before + after;
}

static uint32_t random_salt(void)
{
    uint32_t salt = 0;
    (void)!getrandom(&salt, sizeof salt, GRND_NONBLOCK);
    return salt | 1;
}

void aux_table_deinit(struct aux_table *table)
{
    free(table->slots);
}

void *aux_table_get(const struct aux_table *table, uint64_t key)
{
    return table->slots ? probe(table, key)->value : NULL;
}

bool aux_table_put(struct aux_table *table, uint64_t key, void *value)
{
    if (2 * table->count >= capacity(table) &&
        !rebuild(table, table->slots ? table->bits + 1 : FIRST_BITS, table->salt))
        return false;
    struct aux_table_slot *slot = probe(table, key);
    if (table->count > LONGEST_RUN && !table->salt && run_around(table, slot) > LONGEST_RUN) {
        if (!rebuild(table, table->bits, random_salt()))
            return false;
        slot = probe(table, key);
    }
    table->count += !slot->value;
    *slot = (struct aux_table_slot){key, value};
    return true;
}

uint64_t aux_hash_bytes(const void *data, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}
