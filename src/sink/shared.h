/*
 * One sink for several sources, in any threads and processes, as an ETR serves many CPUs. It lies
 * in shared memory. A source may be killed while it holds the lock.
 */
#pragma once

#include "sink/sink.h"

#include <pthread.h>

enum {
    AUX_SINK_SOURCES = 128 /* A CoreSight trace id has 7 bits. */
};

struct aux_shared_sink {
    struct aux_sink sink;
    pthread_mutex_t lock;
    /* The reference count is a set, so that the recorder can detach a source that died. */
    bool attached[AUX_SINK_SOURCES];
};

AUX_MUST_USE struct aux_error *aux_shared_sink_init(struct aux_shared_sink *shared,
                                                    struct aux_window window,
                                                    const struct aux_sink_setup *setup);

/* Gives the caller the sink to write to, until it unlocks. */
struct aux_sink *aux_shared_sink_lock(struct aux_shared_sink *shared, struct aux_window window);
void aux_shared_sink_unlock(struct aux_shared_sink *shared);

/*
 * Each takes the lock, and returns how many sources are attached afterwards: the first one starts
 * the trace, and the last one flushes it. To do either twice is to do it once. `source` is below
 * AUX_SINK_SOURCES.
 */
unsigned aux_shared_sink_attach(struct aux_shared_sink *shared, struct aux_window window,
                                unsigned source);
unsigned aux_shared_sink_detach(struct aux_shared_sink *shared, struct aux_window window,
                                unsigned source);
