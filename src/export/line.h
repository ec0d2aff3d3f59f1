/*
 * The fast twin of sample_line.h, for branches, instructions and operations with the common
 * columns. Whatever repeats from line to line is formatted once and then copied, and numbers do
 * without printf.
 */
#pragma once

#include "export/flags.h"
#include "export/instruction.h"
#include "export/layout.h"
#include "export/location.h"
#include "synth/stream.h"

enum {
    AUX_HEAD_BITS = 10
};

/* The columns before the time. */
struct aux_head {
    const struct aux_thread *thread;
    const char *comm;
    int32_t cpu;
    struct aux_text text;
};

/* What the lines of one kind share. */
struct aux_kind_columns {
    bool is_fast; /* Its columns are all known here. */
    uint64_t fields;
    struct aux_text name; /* The `event` column. */
};

/* The `time` column, up to its nanoseconds. */
struct aux_time_column {
    uint64_t microsecond;
    size_t length;
    char text[32];
};

/* One worker's caches. */
struct aux_printer {
    const struct aux_layout *layout;
    const struct aux_synth *synth;
    struct aux_kind_columns branches, instructions;
    struct aux_kind_columns operations[AUX_KIND_COUNT]; /* By their kind of sample. */
    uint64_t fields;                                    /* Of all those together. */
    struct aux_head heads[1 << AUX_HEAD_BITS];
    struct aux_time_column time;
    char digits[1000][4];                 /* Three for each number. */
    char flags[1 << 15][AUX_FLAGS_WIDTH]; /* Each is written when it is first needed. */
    struct aux_locations locations;
    struct aux_disassembler disassembler;
    struct aux_tournament tournament;
};

struct aux_printer *aux_printer_create(const struct aux_layout *layout,
                                       const struct aux_synth *synth);
void aux_printer_destroy(struct aux_printer *printer);

/*
 * Takes events out and appends their lines, until none is left or `text` is very long. Those that
 * it has no fast way for go to aux_print_event().
 */
void aux_print_events(struct aux_printer *printer, struct aux_merge *events, struct aux_text *text);
