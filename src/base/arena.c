#include "base/arena.h"

#include "base/compiler.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHE_LINE = 64,
    CHUNK_SIZE = 32 << 10,
};

struct aux_arena_chunk {
    struct aux_arena_chunk *older;
    alignas(CACHE_LINE) char data[];
};

static size_t round_up(size_t size, size_t multiple)
{
    return (size + multiple - 1) / multiple * multiple;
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
        const size_t chunk_size = round_up(AUX_MAX(size, CHUNK_SIZE), CACHE_LINE);
        struct aux_arena_chunk *chunk = aligned_alloc(CACHE_LINE, sizeof *chunk + chunk_size);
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
