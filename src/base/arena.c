#include "base/arena.h"

#include "base/compiler.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    FIRST_CHUNK_SIZE = 32 << 10,
    CHUNK_GROWTH = 4,
    HUGE_PAGE = 2 << 20,
};

struct aux_arena_chunk {
    struct aux_arena_chunk *older;
    alignas(CACHE_LINE) char data[];
};

/* A size that nothing can have stays one, and leaves room to add a header. */
static size_t round_up(size_t size, size_t multiple)
{
    return (AUX_MIN(size, PTRDIFF_MAX) + multiple - 1) / multiple * multiple;
}

void *aux_alloc_scattered(size_t size)
{
    const size_t alignment = size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE;
    void *memory = aligned_alloc(alignment, round_up(AUX_MAX(size, 1), alignment));
    if (memory && alignment == HUGE_PAGE)
        madvise(memory, round_up(size, alignment), MADV_HUGEPAGE);
    return memory;
}

void aux_arena_deinit(struct aux_arena *arena)
{
    while (arena->newest) {
        struct aux_arena_chunk *chunk = arena->newest;
        arena->newest = chunk->older;
        free(chunk);
    }
    *arena = (struct aux_arena){0};
}

void *aux_arena_alloc(struct aux_arena *arena, size_t size)
{
    size = round_up(size, 8);
    if (!arena->newest || size > arena->size - arena->used) {
        const size_t header = sizeof(struct aux_arena_chunk);
        const size_t grown = arena->newest
                                 ? AUX_MIN(CHUNK_GROWTH * (header + arena->size), HUGE_PAGE)
                                 : FIRST_CHUNK_SIZE;
        const size_t chunk_size = round_up(AUX_MAX(size, grown - header), CACHE_LINE);
        struct aux_arena_chunk *chunk = aux_alloc_scattered(header + chunk_size);
        if (!chunk)
            return NULL;
        chunk->older = arena->newest;
        *arena = (struct aux_arena){.newest = chunk, .size = chunk_size};
    }
    void *object = arena->newest->data + arena->used;
    arena->used += size;
    return memset(object, 0, size);
}

char *aux_arena_strdup(struct aux_arena *arena, const char *string)
{
    const size_t size = strlen(string) + 1;
    char *copy = aux_arena_alloc(arena, size);
    return copy ? memcpy(copy, string, size) : NULL;
}
