/* Many small objects that die together. All zeros is an empty arena. One thread at a time. */
#pragma once

#include <stddef.h>

struct aux_arena {
    struct aux_arena_chunk *newest;
    size_t used, size; /* Of the newest chunk. */
};

void aux_arena_deinit(struct aux_arena *arena);
/*
 * Zeroed memory aligned to 8 bytes, or NULL. In an arena that only ever serves one power-of-two
 * size, no object straddles a cache line.
 */
void *aux_arena_alloc(struct aux_arena *arena, size_t size);
char *aux_arena_strdup(struct aux_arena *arena, const char *string);

/*
 * As malloc(), for memory that is read in no order. If it is large it asks for huge pages, since a
 * miss in the TLB costs more than one in the cache, and far more in a virtual machine.
 */
void *aux_alloc_scattered(size_t size);
