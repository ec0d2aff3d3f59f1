/* Takes a session's trace and records through a consumer's stages, on a pool of workers. */
#pragma once

#include "session/consumer.h"

/* A span is about a millisecond of work. */
enum {
    AUX_EVENT_SPAN_BYTES = 16 << 10,
};

struct aux_engine;

/* It empties `records` as it goes. NULL when memory runs out. */
struct aux_engine *aux_engine_create(struct aux_session *session, struct aux_record_log *records,
                                     const struct aux_consumer *consumer,
                                     const struct aux_run_options *options);
void aux_engine_destroy(struct aux_engine *engine);

/* Adds the work that is ready once every record up to `watermark` has been read. */
AUX_MUST_USE struct aux_error *aux_engine_plan_round(struct aux_engine *engine, uint64_t watermark);
/* Adds all the rest, once the session is loaded. */
AUX_MUST_USE struct aux_error *aux_engine_plan_rest(struct aux_engine *engine);

/* Takes a record that the consumer wants, and says so, if it has to come with its own trace. */
bool aux_engine_carry(struct aux_engine *engine, const struct aux_record *record);

/* Does the planned work, as far as no later work could come before it. The machine is frozen. */
AUX_MUST_USE struct aux_error *aux_engine_work(struct aux_engine *engine);
