/*
 * One line of `script`, in the columns of perf 6.12. Whatever repeats from line to line is
 * formatted once and then copied.
 */
#pragma once

#include "export/flags.h"
#include "export/location.h"
#include "flow/event.h"

/* What all lines have in common. */
struct aux_layout {
    unsigned fields;
    bool nanoseconds;
    struct aux_text branch_name, sample_name; /* The columns between the period and the flags. */
};

enum {
    AUX_HEAD_BITS = 6
};

/* The columns before the time. */
struct aux_head {
    const struct aux_thread *thread;
    const char *comm;
    int32_t cpu;
    struct aux_text text;
};

/* One worker's caches. */
struct aux_printer {
    const struct aux_layout *layout;
    struct aux_head heads[1 << AUX_HEAD_BITS];
    uint64_t second; /* The one in `second_text`. */
    size_t second_length;
    char second_text[24];
    char flags[1 << 15][AUX_FLAGS_WIDTH]; /* Each is written when it is first needed. */
    struct aux_locations locations;
};

struct aux_printer *aux_printer_create(const struct aux_layout *layout);
void aux_printer_destroy(struct aux_printer *printer);

/* Appends a line for each of the events, which are branches, samples or gaps in `context`. */
void aux_print_events(struct aux_printer *printer, const struct aux_context *context,
                      const struct aux_event *events, size_t count, struct aux_text *text);
