/* The branches that a call came to, taken or not, in order. Interrupts and signals are left out. */
#pragma once

#include "analyse/explanation.h"
#include "analyse/sites.h"

/* What a call has spent up to a step. */
struct aux_path_reading {
    /* The cost, but for interrupts and preemption; and the part of that spent running. */
    uint64_t chosen, running;
    uint32_t syscalls; /* A checksum of those made so far, and of the frames that made them. */
};

/* Long paths fill far more than the caches, so a step holds only what changes at every branch. */
struct aux_path_step {
    uint32_t site;
    uint32_t target;     /* AUX_NO_SITE for a return, which chooses nothing. */
    unsigned depth : 31; /* 1 in the call's own frame. */
    bool has_mark : 1;
    uint32_t running; /* Since the latest step that has a mark. Nothing else has changed. */
};

struct aux_path_mark {
    uint64_t step; /* Its index. */
    struct aux_path_reading reading;
};

/* The first and the last step are no branches, and have the depth 0 and AUX_NO_SITE. */
struct aux_path {
    struct aux_path_step *items;
    size_t count, capacity;
    AUX_VEC(struct aux_path_mark) marks;
    bool is_whole; /* If not, the last step stands for all that did not fit. */
};

void aux_path_deinit(struct aux_path *path);

/* Fills the empty `path`. `explanation` has its `spent`. */
AUX_MUST_USE struct aux_error *aux_path_record(struct aux_path *path, struct aux_revisit *revisit,
                                               struct aux_sites *sites,
                                               const struct aux_explanation *explanation,
                                               enum aux_side side);

struct aux_path_reading aux_path_read(const struct aux_path *path,
                                      const struct aux_path_step *step);

/* What was spent running from `step` to the next. */
static inline uint64_t aux_path_running_after(const struct aux_path *path,
                                              const struct aux_path_step *step)
{
    return step[1].has_mark
               ? aux_path_read(path, step + 1).running - aux_path_read(path, step).running
               : step[1].running - step->running;
}
