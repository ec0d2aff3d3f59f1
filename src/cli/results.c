#include "cli/results.h"

#include "analyse/edge_counter.h"
#include "analyse/profiler.h"

static void take_gaps(struct aux_shard_result *merged, struct aux_gap_log *gaps)
{
    *gaps = merged->gaps;
    merged->gaps = (struct aux_gap_log){0};
}

struct aux_error *cli_compute_stats(struct cli_reader *reader, struct aux_stats *stats)
{
    if (!reader->merged)
        return aux_stats_compute(stats, reader->session, &reader->selection, &reader->run);
    *stats = reader->merged->stats;
    reader->merged->stats = (struct aux_stats){0};
    take_gaps(reader->merged, &stats->gaps);
    return NULL;
}

struct aux_error *cli_count_edges(struct cli_reader *reader, struct aux_edges *edges,
                                  struct aux_gap_log *gaps)
{
    if (!reader->merged)
        return aux_count_edges(edges, gaps, reader->session, &reader->selection, &reader->run);
    *edges = reader->merged->edges;
    reader->merged->edges = (struct aux_edges){0};
    take_gaps(reader->merged, gaps);
    return NULL;
}

struct aux_error *cli_compute_profile(struct cli_reader *reader, struct aux_profile *profile,
                                      enum aux_detail detail, struct aux_gap_log *gaps)
{
    if (!reader->merged)
        return aux_profile_compute(profile, reader->session, &reader->selection, &reader->run,
                                   detail, gaps);
    *profile = reader->merged->profile;
    reader->merged->profile = (struct aux_profile){0};
    take_gaps(reader->merged, gaps);
    return NULL;
}

struct aux_error *cli_find_functions(const struct cli_reader *reader, const char *name,
                                     const char *binary, struct aux_named_functions *found)
{
    if (!reader->merged)
        return aux_find_functions(&reader->session->machine, name, binary, found);
    if (*reader->merged->no_function)
        return aux_error_create(AUX_ERROR_INPUT, "%s", reader->merged->no_function);
    AUX_EACH (function, &reader->merged->functions)
        AUX_TRY_ALLOC(AUX_PUSH(found, *function));
    return NULL;
}
