/* A partial result, as `--shard K/N` writes it. docs/clusters.md has the format of its file. */
#pragma once

#include "analyse/edges.h"
#include "analyse/profile.h"
#include "analyse/stats.h"
#include "machine/functions.h"

#define AUX_SHARD_MAGIC "AUXSHARD"

enum {
    AUX_SHARD_VERSION = 1,
    AUX_MAX_SHARDS = 10000,
};

/* These numbers are in the files, as are those of the enums after them. */
enum aux_shard_content {
    AUX_SHARD_COUNTS = 0,
    AUX_SHARD_EDGES = 1,
    AUX_SHARD_STACKS_OF_FUNCTIONS = 2,
    AUX_SHARD_STACKS_WITH_INLINES = 3,
    AUX_SHARD_STACKS_BY_LINE = 4,
};

enum aux_shard_flag {
    AUX_SHARD_STRICT = 1 << 0,
    AUX_SHARD_VIRTUAL_CLOCK = 1 << 1,
    AUX_SHARD_CUT_SHORT = 1 << 2,
};

_Static_assert(AUX_ISA_T32 == 5 && AUX_EXIT_INVALID == 11 && AUX_KIND_TRAMPOLINE == 7 &&
                   AUX_PROFILE_AWAY == 2 && AUX_ROLE_COLD == 2 && AUX_DOUBT_THREAD == 2,
               "shards hold these numbers, so a new member goes last");

struct aux_shard_words {
    const char **items;
    size_t count, capacity;
};

/* What it is a part of. Its strings are never NULL. */
struct aux_shard_head {
    const char *writer;     /* The release of auxtrace. */
    uint32_t number, count; /* K and N. */
    uint64_t fingerprint;   /* Of the trace. */
    const char *input;      /* Its name, for messages. */
    enum aux_shard_content content;
    unsigned flags;                         /* enum aux_shard_flag */
    struct aux_shard_words command;         /* Its name, and the arguments that shape its output. */
    const char *selection;                  /* The filters, as options. */
    const char *pack, *symfs, *buildid_dir; /* Where the binaries were, or "". */
};

/* Only the one of `stats`, `edges` and `profile` that the head names is filled. */
struct aux_shard_result {
    struct aux_stats stats; /* But for its gaps. */
    struct aux_edges edges;
    struct aux_profile profile;
    struct aux_gap_log gaps;
    struct aux_named_functions functions; /* What the command's FUNCTION means. */
    const char *no_function;              /* Why it means nothing, or "". */
    const char *unmatched;                /* The warning that the filters match nothing, or "". */
};

void aux_shard_result_deinit(struct aux_shard_result *result);

/* Tells one trace from another, whatever its name. The session is loaded. */
uint64_t aux_shard_fingerprint(const struct aux_session *session);

/* Fills the results and gaps that `head` asks for. The session is loaded, and kept its records. */
AUX_MUST_USE struct aux_error *aux_shard_compute(struct aux_shard_result *result,
                                                 const struct aux_shard_head *head,
                                                 struct aux_session *session,
                                                 const struct aux_selection *selection,
                                                 const struct aux_run_options *options);

AUX_MUST_USE struct aux_error *aux_shard_write(const struct aux_shard_head *head,
                                               const struct aux_shard_result *result,
                                               const struct aux_session *session,
                                               const struct aux_writer *writer);
