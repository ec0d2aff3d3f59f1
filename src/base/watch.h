/*
 * Finds out whether a mapped file has shrunk. A page that is gone raises SIGBUS when it is read,
 * but the rest of the page in which the file now ends quietly turns to zeros.
 */
#pragma once

#include "base/bytes.h"

/* All zeros watches nothing. */
struct aux_watch {
    int descriptor;
    uint64_t size;
};

/* Each watches nothing unless it is given a regular file. */
struct aux_watch aux_watch_path(const char *path);
struct aux_watch aux_watch_descriptor(int descriptor);
void aux_watch_deinit(struct aux_watch *watch);
bool aux_watch_has_shrunk(const struct aux_watch *watch);

/* For files too many to keep open: whether the last page of these mapped bytes is gone. */
bool aux_has_lost_pages(struct aux_bytes mapped);
