/* perf_event_open() and its rings. A refusal names its cause and its cure. */
#pragma once

#include "base/error.h"
#include "data/timebase.h"
#include "record/ring.h"

/* `name` is for the message. The error has the kernel's `errnum`. */
AUX_MUST_USE struct aux_error *aux_kernel_open(const struct perf_event_attr *attr, const char *name,
                                               int32_t tid, int32_t cpu, int group,
                                               int *descriptor);

/* Gives an event its ring's control page and data, or sends it to those of `*owner` if it has them.
 */
AUX_MUST_USE struct aux_error *aux_kernel_attach(struct aux_ring *ring, int *owner, int descriptor,
                                                 uint64_t data_size);
AUX_MUST_USE struct aux_error *aux_kernel_map_trace(struct aux_ring *ring, int descriptor,
                                                    uint64_t size, bool overwrite);
void aux_kernel_unmap(struct aux_ring *ring);

/* The conversion from aux_kernel_clock() to perf's time, or all zeros if the kernel has none. */
struct aux_timebase aux_kernel_timebase(const struct aux_ring *ring);
uint64_t aux_kernel_clock(void);
