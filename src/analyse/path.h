/* The branches that a call came to, taken or not, in order. Interrupts and signals are left out. */
#pragma once

#include "analyse/explanation.h"
#include "analyse/sites.h"

struct aux_path_step {
    uint32_t site;
    uint32_t target;   /* AUX_NO_SITE for a return, which chooses nothing. */
    uint32_t depth;    /* 1 in the call's own frame. */
    uint32_t syscalls; /* A checksum of those made so far, and of the frames that made them. */
    /* The cost so far, but for interrupts and preemption; and the part of that spent running. */
    uint64_t chosen, running;
};

/* The first and the last step are no branches, and have the depth 0 and AUX_NO_SITE. */
struct aux_path {
    struct aux_path_step *items;
    size_t count, capacity;
    bool is_whole; /* If not, the last step stands for all that did not fit. */
};

/* Fills the empty `path`. `explanation` has its `spent`. */
AUX_MUST_USE struct aux_error *aux_path_record(struct aux_path *path, struct aux_revisit *revisit,
                                               struct aux_sites *sites,
                                               const struct aux_explanation *explanation,
                                               enum aux_side side);
