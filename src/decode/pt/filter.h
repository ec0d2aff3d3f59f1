/*
 * The address filters that a trace was recorded with. They tell which direct branch a TIP.PGD with
 * no IP belongs to: the one that leaves the traced ranges.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "machine/machine.h"

struct aux_pt_range {
    const char *path; /* The range is of offsets in this file or, if NULL, of addresses. */
    uint64_t start, size;
    bool stops; /* Tracing stops on entering it. Otherwise, tracing is only on inside. */
};

/* All zeros is no filter. */
struct aux_pt_filter {
    AUX_VEC(struct aux_pt_range) ranges;
    struct aux_arena arena;
};

/* Reads the kernel's syntax: "filter 0x1000/0x80@/bin/ls,stop 0xffffffff81000000/0x10". */
AUX_MUST_USE struct aux_error *aux_pt_filter_init(struct aux_pt_filter *filter, const char *text);
void aux_pt_filter_deinit(struct aux_pt_filter *filter);

bool aux_pt_filter_excludes(const struct aux_pt_filter *filter, const struct aux_view *view,
                            uint64_t ip);
