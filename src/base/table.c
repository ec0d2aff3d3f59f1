#include "base/table.h"

#include <stdlib.h>

struct aux_table_slot {
    uint64_t key;
    void *value; /* NULL in a free slot. */
};

static size_t capacity(const struct aux_table *table)
{
    return table->slots ? (size_t)1 << table->bits : 0;
}

static struct aux_table_slot *probe(const struct aux_table *table, uint64_t key)
{
    size_t index = aux_hash(key, table->bits);
    while (table->slots[index].value && table->slots[index].key != key)
        index = (index + 1) & (capacity(table) - 1);
    return &table->slots[index];
}

static bool grow(struct aux_table *table)
{
    struct aux_table grown = {.count = table->count, .bits = AUX_MAX(table->bits + 1, 4)};
    grown.slots = calloc((size_t)1 << grown.bits, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < capacity(table); i++)
        if (table->slots[i].value)
            *probe(&grown, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = grown;
    return true;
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
    if (2 * table->count >= capacity(table) && !grow(table))
        return false;
    struct aux_table_slot *slot = probe(table, key);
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
