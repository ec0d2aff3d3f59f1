/*
 * For the commands that take --shard. With it, one writes its part of the result and stops. `merge`
 * then runs it again, with the arguments that the shards hold, and their sum in place of a trace.
 */
#pragma once

#include "cli/reader.h"
#include "machine/scope.h"
#include "shard/shard.h"

/* Each is the whole command, for a reader that is all zeros but perhaps for what `merge` sets. */
int cli_run_stats(struct cli_reader *reader, int argc, char **argv);
int cli_run_report(struct cli_reader *reader, int argc, char **argv);
int cli_run_export(struct cli_reader *reader, int argc, char **argv);

/* As cli_reader_parse(), with --shard and, unless `own` has it, -o. */
void cli_shard_parse(struct cli_reader *reader, const struct argp *own, void *own_input, int argc,
                     char **argv);

/* What a command needs of its shards. */
struct cli_shard_order {
    enum aux_shard_content content;
    const char *function, *binary; /* For cli_find_functions(), or NULL. */
};

enum aux_shard_content cli_shard_stacks(enum aux_detail detail);
/* Opens the input, decodes this shard's part, and writes it. */
AUX_MUST_USE struct aux_error *cli_shard_write(struct cli_reader *reader,
                                               struct cli_shard_order order);
