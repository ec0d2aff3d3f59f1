/*
 * Room for bytes that are worked out once and read later. A small store is memory. A large one is
 * an unlinked file, so that the kernel can take it out of memory. All zeros is a store of no bytes.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct aux_store {
    struct aux_bytes bytes; /* Only those that have been written may be read. */
    bool is_file;
    int descriptor;
};

AUX_MUST_USE struct aux_error *aux_store_init(struct aux_store *store, size_t size);
void aux_store_deinit(struct aux_store *store);

/* Several threads may write at once, to different places. */
AUX_MUST_USE struct aux_error *aux_store_write(const struct aux_store *store, size_t offset,
                                               struct aux_bytes bytes);
/* Takes a part out of memory, if it is of this store and can be read back. */
void aux_store_release(const struct aux_store *store, struct aux_bytes part);
