/* How much a recording may hold. Each limit is far above what perf writes. */
#pragma once

#include "data/frame.h"
#include "data/recording.h"

enum {
    AUX_MAX_EVENTS = 16384,
    AUX_MAX_PARTS = 16384,
};

/* Refuses a recording that has more than `most` of `what`. The error is not damage to read past. */
AUX_MUST_USE struct aux_error *aux_limit(const struct aux_recording *recording, uint64_t count,
                                         unsigned most, const char *what);

/* Counts a CPU that a record names, which may be -1. */
AUX_MUST_USE struct aux_error *aux_limit_cpus(struct aux_recording *recording, int32_t cpu);

/* Counts a record that came out of a compressed one. */
AUX_MUST_USE struct aux_error *aux_limit_unpacked(struct aux_recording *recording,
                                                  const struct aux_frame *frame);
