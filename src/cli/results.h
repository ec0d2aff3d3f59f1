/* Each gives what its namesake in the library does, from the trace or else from the shards. */
#pragma once

#include "cli/reader.h"
#include "machine/scope.h"
#include "shard/shard.h"

AUX_MUST_USE struct aux_error *cli_compute_stats(struct cli_reader *reader,
                                                 struct aux_stats *stats);
AUX_MUST_USE struct aux_error *cli_count_edges(struct cli_reader *reader, struct aux_edges *edges,
                                               struct aux_gap_log *gaps);
AUX_MUST_USE struct aux_error *cli_compute_profile(struct cli_reader *reader,
                                                   struct aux_profile *profile,
                                                   enum aux_detail detail,
                                                   struct aux_gap_log *gaps);
AUX_MUST_USE struct aux_error *cli_find_functions(const struct cli_reader *reader, const char *name,
                                                  const char *binary,
                                                  struct aux_named_functions *found);
