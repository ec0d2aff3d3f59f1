/* Address filters in perf's syntax, with their symbols resolved. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

enum {
    AUX_MAX_FILTERS = 32 /* No hardware has more than 16. */
};

enum aux_filter_action {
    AUX_FILTER_RANGE,     /* "filter": trace only within such ranges. */
    AUX_FILTER_START,     /* Start tracing at the address. */
    AUX_FILTER_STOP,      /* Stop tracing at the address, or within the range if it has a size. */
    AUX_FILTER_TRACESTOP, /* Stop tracing for good on entering the range. */
};

/* Code, wherever its file is mapped. */
struct aux_code_range {
    const char *path; /* Absolute and free of links, as in an MMAP record. NULL for the kernel. */
    uint64_t start;   /* An offset in the file, or an address in the kernel. */
    uint64_t size;    /* 0 for a bare address. */
};

struct aux_address_filter {
    enum aux_filter_action action;
    struct aux_code_range range;
};

/* All zeros is no filter. */
struct aux_address_filters {
    struct aux_address_filter *items;
    size_t count, capacity;
    struct aux_arena arena;
};

/*
 * Reads a list of `ACTION START [/ SIZE] [@FILE]`. START and SIZE are numbers or symbols, and
 * `SYMBOL #N` picks among those of one name. START may be `*`, for all of the file. A symbol with
 * no file is looked for in `program`, which may be NULL, and then in the kernel.
 */
AUX_MUST_USE struct aux_error *aux_address_filters_init(struct aux_address_filters *filters,
                                                        const char *text, const char *program);
void aux_address_filters_deinit(struct aux_address_filters *filters);

/* Appends the form that the kernel and AUXTRACE_INFO take: "filter 0x1130/0x2a@/bin/ls,...". */
void aux_address_filters_format(const struct aux_address_filters *filters, struct aux_text *text);
/* That form has no quoting. This gives a path that it would split, or NULL if there is none. */
const char *aux_address_filters_unwritable_path(const struct aux_address_filters *filters);

/* Resolves `SYMBOL [#N] [@FILE]` in the same way. The path is kept in `arena`. */
AUX_MUST_USE struct aux_error *aux_code_range_parse(const char *text, const char *program,
                                                    struct aux_arena *arena,
                                                    struct aux_code_range *range);
