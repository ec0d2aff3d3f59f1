/* A profile summed up as a table. */
#pragma once

#include "analyse/profile.h"
#include "base/error.h"
#include "machine/functions.h"

enum aux_report_key {
    AUX_REPORT_BY_FUNCTION,
    AUX_REPORT_BY_BINARY,
    AUX_REPORT_BY_THREAD,
    AUX_REPORT_BY_LINE,
};

enum aux_report_order {
    AUX_ORDER_SELF,
    AUX_ORDER_TOTAL,
    AUX_ORDER_SELF_TIME,
    AUX_ORDER_TOTAL_TIME,
    AUX_ORDER_CALLS,
};

/* However often a row or a link is on one stack, that stack counts once in its `total`. */
struct aux_report_row {
    /* One that stands for the row. It is inlined only if all are. NULL by thread. */
    const struct aux_profile_site *site;
    const struct aux_profile_thread *thread; /* NULL unless by thread. */
    struct aux_cost self, total;
    uint64_t calls;
    AUX_VEC(const struct aux_report_link *) callers, callees; /* The heaviest first. */
};

/* What one row spent in another that it called, or had inlined. */
struct aux_report_link {
    const struct aux_report_row *caller, *callee;
    struct aux_cost total;
    uint64_t calls;
};

struct aux_report_options {
    enum aux_report_key key;
    enum aux_report_order order;
    bool links; /* Fill in the callers and callees. */
};

/* It points into its profile. */
struct aux_report {
    struct aux_report_options options;
    struct aux_cost total;
    AUX_VEC(const struct aux_report_row *) rows; /* The heaviest first. */
    struct aux_report_row *storage;
    size_t stored;
    struct aux_arena links;
};

/* Fills `report`, which starts as all zeros and must be deinitialised even on failure. */
AUX_MUST_USE struct aux_error *aux_report_compute(struct aux_report *report,
                                                  const struct aux_profile *profile,
                                                  struct aux_report_options options);
void aux_report_deinit(struct aux_report *report);

/* "function", "binary", "thread" or "line". */
const char *aux_report_key_name(enum aux_report_key key);

/*
 * Keeps only the rows that `name` means, which may be none. `symbols` is what it means among those,
 * with their aliases. If there are none of either, it may fail with the nearest names of rows.
 */
AUX_MUST_USE struct aux_error *aux_report_keep(struct aux_report *report, const char *name,
                                               const struct aux_named_functions *symbols);
