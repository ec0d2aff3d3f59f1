/* Joins all the shards of one trace, or the whole results of many. */
#pragma once

#include "shard/read.h"

/* All zeros is an empty one. */
struct aux_shard_merge {
    AUX_VEC(struct aux_shard_file) files; /* In an order that does not depend on that given. */
    struct aux_shard_sum sum;
    bool strict; /* Some shard was run with --strict. */
};

/* Where to look for binaries, in place of where the first shard did. Each may be NULL. */
struct aux_shard_places {
    const char *pack, *symfs, *buildid_dir;
};

/* There is at least one path. `merge` must be deinitialised even on failure. */
AUX_MUST_USE struct aux_error *aux_shard_merge(struct aux_shard_merge *merge,
                                               const struct aux_shard_words *paths,
                                               struct aux_shard_places places);
void aux_shard_merge_deinit(struct aux_shard_merge *merge);
