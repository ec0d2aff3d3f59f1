/* The binaries of a recording: their build ids, and their copies in perf's build-id cache. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "data/writer.h"

#include <limits.h>

/* The first two fields set and the rest zero is an empty one. */
struct aux_archive {
    struct aux_data_writer *writer; /* It is told each build id once. */
    const char *cache;              /* May be NULL. */
    struct aux_error *cache_error;  /* The first reason why a file was not kept. */
    struct aux_table listed;        /* By the hash of a path and its build id. */
    char without_id[PATH_MAX];      /* The first file that was not kept for lack of a build id. */
};

void aux_archive_deinit(struct aux_archive *archive);

/* Copies the file to the cache now, if it is that build. aux_archive_mmap() reports any failure. */
void aux_archive_keep_early(const char *cache, const char *path, const struct aux_build_id *id);

/* Keeps the file that an MMAP2 record maps as code, and puts its build id in the record. */
AUX_MUST_USE struct aux_error *aux_archive_mmap(struct aux_archive *archive, uint8_t *record,
                                                size_t size);
