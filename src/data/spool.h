/*
 * Keeps payloads that came down a pipe until they are released. They lie in an unlinked file, so
 * the kernel can take them out of memory, and share large mappings, of which a process has few.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

#include <pthread.h>

struct aux_spool_window {
    struct aux_bytes map;
    uint64_t offset; /* In the file. */
    size_t live;     /* How many of its words are in payloads, and not released. */
};

struct aux_spool {
    int descriptor;       /* -1 until the first payload. */
    uint64_t start, end;  /* In the file, of the payload that is being written. */
    pthread_mutex_t lock; /* Of `windows`. */
    AUX_VEC(struct aux_spool_window) windows;
};

void aux_spool_init(struct aux_spool *spool);
void aux_spool_deinit(struct aux_spool *spool);

/* A payload is begun with the most that it can hold, written in pieces, and then mapped. */
AUX_MUST_USE struct aux_error *aux_spool_begin(struct aux_spool *spool, uint64_t most);
AUX_MUST_USE struct aux_error *aux_spool_write(struct aux_spool *spool, struct aux_bytes piece);
AUX_MUST_USE struct aux_error *aux_spool_end(struct aux_spool *spool, struct aux_bytes *payload);

/* Gives up any part of a payload, once. Bytes that are not the spool's are ignored. */
void aux_spool_release(struct aux_spool *spool, struct aux_bytes part);
/* Only takes it out of memory. It can still be read. */
void aux_spool_evict(struct aux_spool *spool, struct aux_bytes part);
