/* Reads a shard's file, and trusts nothing in it. */
#pragma once

#include "base/cursor.h"
#include "shard/sum.h"

/* All zeros is one that can be closed. */
struct aux_shard_file {
    const char *path;
    struct aux_shard_head head;
    struct aux_bytes bytes;
    struct aux_cursor rest; /* What follows the head. */
};

/* Checks the file, and reads its head. It must be closed even on failure. */
AUX_MUST_USE struct aux_error *aux_shard_file_open(struct aux_shard_file *file, const char *path);
void aux_shard_file_close(struct aux_shard_file *file);

/* Adds the rest to `sum`, as a part of the `trace`th of so many `traces`. */
AUX_MUST_USE struct aux_error *aux_shard_file_add(const struct aux_shard_file *file, uint32_t trace,
                                                  size_t traces, struct aux_shard_sum *sum);
