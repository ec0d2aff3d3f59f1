/* A hash table from 64-bit keys to pointers. All zeros is an empty one. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct aux_table {
    struct aux_table_slot *slots;
    size_t count;
    unsigned bits; /* There are 2^bits slots. */
    uint32_t salt; /* Random once keys have crowded together, as an input can make them. Else 0. */
};

void aux_table_deinit(struct aux_table *table);
/* NULL if the key is absent. */
void *aux_table_get(const struct aux_table *table, uint64_t key);
/* Adds or replaces a value, which is not NULL. False when memory runs out. */
AUX_MUST_USE bool aux_table_put(struct aux_table *table, uint64_t key, void *value);

/* Spreads `key` over `bits` bits, 1 to 64, by Fibonacci hashing. */
static inline size_t aux_hash(uint64_t key, unsigned bits)
{
    return (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits));
}

/* FNV-1a, to make a key of a string or a structure. Different bytes can share a key. */
uint64_t aux_hash_bytes(const void *data, size_t size);
