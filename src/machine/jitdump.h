/* The records of a jit-PID.dump: perf's Documentation/jitdump-specification.txt. */
#pragma once

#include "base/cursor.h"
#include "machine/symbols.h"

struct aux_jitdump_header {
    uint32_t size;
    int32_t pid;
    bool swapped;    /* The writer had the other byte order. */
    bool arch_clock; /* Timestamps are the trace's ticks, and not perf's nanoseconds. */
};

enum aux_jit_record_type {
    AUX_JIT_LOAD = 0,
    AUX_JIT_MOVE = 1,
};

/* Of a record that is no sound load or move, only the timestamp is set, and `size` is 0. */
struct aux_jit_record {
    uint32_t type;
    int32_t pid;
    uint64_t timestamp;
    uint64_t address, size; /* Where the code is from now on. */
    uint64_t index;         /* Ties a move to its load. */
    const char *name;       /* Of a load. */
    uint64_t code_position; /* Of a load: its code's place in the cursor. */
};

/* Whether the last part of `path` is jit-PID.dump. */
bool aux_jitdump_is_path(const char *path, int32_t *pid);
bool aux_jitdump_header(struct aux_bytes file, struct aux_jitdump_header *header);
/* False, with the cursor left as it was, unless a whole record comes next. */
bool aux_jitdump_next(struct aux_cursor *cursor, bool swapped, struct aux_jit_record *record);

/* The functions of the records from `start` on, by file offset. NULL when memory runs out. */
struct aux_symbols *aux_jitdump_symbols(struct aux_bytes file, uint64_t start);
