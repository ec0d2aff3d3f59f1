/* A recorder on a thread of its own, which writes pipe form for a session to read. */
#pragma once

#include "base/error.h"

#include <auxtrace/trace.h>

struct aux_live;

/*
 * `buildid_dir` may be NULL, and outlives the recorder. `*stream` stays its own. Even after an
 * error, `*result` must be destroyed.
 */
AUX_MUST_USE struct aux_error *aux_live_start(const struct aux_live_options *given,
                                              const char *buildid_dir, struct aux_live **result,
                                              int *stream);
/* Kills the command if it still runs. */
void aux_live_destroy(struct aux_live *live);

/* Any thread or signal handler may call it. */
void aux_live_stop(struct aux_live *live, int signal);

/* Each is set before the stream ends. */

/* Why the recording or its copy has failed, or NULL. */
AUX_MUST_USE struct aux_error *aux_live_take_error(struct aux_live *live);
/* -1 until the command has ended. */
int aux_live_wait_status(const struct aux_live *live);
