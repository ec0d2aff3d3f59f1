/* Takes trace that has been read out of memory, with one system call for many adjacent parts. */
#pragma once

#include "base/bytes.h"

enum {
    AUX_EVICTION_BYTES = 1 << 20
};

struct aux_eviction {
    /* Any worker may call it, and the bytes can still be read. If it is NULL, they stay. */
    void (*evict)(void *self, struct aux_bytes bytes);
    void *self;
    struct aux_bytes pending;
};

static inline void aux_evict_now(struct aux_eviction *eviction)
{
    if (eviction->evict && eviction->pending.size)
        eviction->evict(eviction->self, eviction->pending);
    eviction->pending = (struct aux_bytes){0};
}

static inline void aux_evict_later(struct aux_eviction *eviction, struct aux_bytes part)
{
    struct aux_bytes *pending = &eviction->pending;
    if (aux_bytes_hold(*pending, part.data))
        return;
    if ((uintptr_t)part.data - (uintptr_t)pending->data != pending->size ||
        pending->size >= AUX_EVICTION_BYTES) {
        aux_evict_now(eviction);
        pending->data = part.data;
    }
    pending->size += part.size;
}
