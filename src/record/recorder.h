/* Records a command, threads or CPUs into perf.data, with the hardware or the software unit. */
#pragma once

#include "record/drain.h"

/* What a recording has come to so far. */
struct aux_record_report {
    const struct aux_unit *unit;
    const char *why_not_hardware; /* If the software unit was taken in its place. */

    bool started; /* The output has its header, and the trace was begun. */
    struct aux_data_totals totals;
    uint64_t lost_records, truncations;
    const char *cache_problem; /* Why some binary was not kept, or NULL. */
    const char *without_id;    /* The first binary that had no build id to be kept by, or NULL. */
    unsigned snapshots, triggers;
    int wait_status;  /* The command's, as from waitpid(). */
    const char *note; /* From the unit, such as the cause of death, or NULL. */
};

typedef void aux_snapshot_listener(void *self, const struct aux_snapshot *snapshot);

struct aux_recorder;

/* Picks a unit and gets it ready. It runs nothing, and does not yet look at the output options. */
AUX_MUST_USE struct aux_error *aux_recorder_create(const struct aux_record_options *options,
                                                   struct aux_recorder **result);
/* Kills the command if it still runs. */
void aux_recorder_destroy(struct aux_recorder *recorder);

/*
 * Records to the end, once, on the thread that created the recorder. `listener` may be NULL. Even
 * after an error, what has been written can be read if the report says `started`.
 */
AUX_MUST_USE struct aux_error *aux_recorder_run(struct aux_recorder *recorder,
                                                aux_snapshot_listener *listener, void *self);

/* Any thread or signal handler may call these two. See `stop` in record/unit.h for `signal`. */
void aux_recorder_stop(struct aux_recorder *recorder, int signal);
void aux_recorder_request_snapshot(struct aux_recorder *recorder);

/* Its pointers last as long as the recorder. */
struct aux_record_report aux_recorder_report(const struct aux_recorder *recorder);
