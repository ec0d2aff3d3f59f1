/* Tracepoints: their formats, from TRACING_DATA, and the raw data of their samples. */
#pragma once

#include "data/sample.h"

/* Names the kernel's functions, for the formats that print addresses as names. */
struct aux_function_namer {
    /* NULL if none holds `*address`. Else moves it to the start, and may set `module`. */
    const char *(*name)(void *self, uint64_t *address, const char **module);
    void *self;
};

/*
 * Appends perf's `trace` field, escaped, or nothing if the event has no format. `namer` may be
 * NULL. Any thread may call it: one prints at a time.
 */
void aux_tracepoint_print(const struct aux_sample *sample, const struct aux_function_namer *namer,
                          struct aux_text *out);

/* Reads a number by its name in the format. False if the sample has none. Takes no lock. */
bool aux_tracepoint_number(const struct aux_sample *sample, const char *field, uint64_t *value);

/* The thread that runs next. False unless this is a sample of sched:sched_switch. */
bool aux_tracepoint_next_pid(const struct aux_sample *sample, int32_t *tid);

/* The rest is private to this folder. */

/* Takes in the formats, and gives each event its own. Damage is an AUX_ERROR_INPUT. */
AUX_MUST_USE struct aux_error *aux_tracepoints_read(struct aux_recording *recording,
                                                    struct aux_bytes tracing_data);
/* Gives an event its format, and the name in it, if they have been read. */
AUX_MUST_USE struct aux_error *aux_tracepoint_bind(struct aux_recording *recording,
                                                   struct aux_attr *attr);
void aux_tracepoints_destroy(struct tep_handle *formats);
