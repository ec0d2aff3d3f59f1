/* Writes code that is in no file as jit-PID.dump, to perf's jitdump-specification.txt. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/table.h"
#include "base/text.h"
#include "record/software_rings.h"

#include <limits.h>

struct aux_jit_writer {
    /* The caller sets these, and zeroes the rest. */
    char folder[PATH_MAX];
    uint16_t machine;

    struct aux_table paths; /* By pid. */
    struct aux_arena arena;
    const char *path; /* That of the last process to save code, or NULL. */
    int file;         /* Open while there is a path. */
    struct aux_text record;
    uint64_t loads;
};

void aux_jit_writer_deinit(struct aux_jit_writer *writer);
/* Saves all or nothing. Sets `*created` to the file's path if it is new, and else to NULL. */
AUX_MUST_USE struct aux_error *aux_jit_writer_save(struct aux_jit_writer *writer,
                                                   struct aux_stamp stamp, uint64_t address,
                                                   struct aux_bytes code, const char **created);
