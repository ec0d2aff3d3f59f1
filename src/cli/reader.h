/* What the commands that read a trace have in common: their options, their start and their end. */
#pragma once

#include "analyse/gaps.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "session/consumer.h"

#include <argp.h>

/* The headings of the shared options in --help, in their order. */
enum cli_topic {
    CLI_TOPIC_INPUT = 1 << 0,
    CLI_TOPIC_DECODING = 1 << 1,
    CLI_TOPIC_BINARIES = 1 << 2,
    CLI_TOPIC_KERNELS = 1 << 3,
    CLI_TOPIC_FILTERS = 1 << 4,
    CLI_TOPIC_TIME = 1 << 5,
    CLI_TOPIC_BARE = 1 << 6,
    CLI_TOPIC_MEMORY = 1 << 7,
};

/* What a command found that its filters left. */
enum cli_yield {
    CLI_YIELD_UNKNOWN,
    CLI_YIELD_NONE,
    CLI_YIELD_SOME,
};

/* All zeros but for `unlisted`, before the arguments are parsed. */
struct cli_reader {
    unsigned unlisted; /* The enum cli_topic that the command refuses, or has no need of. */
    struct aux_session_options options;
    struct aux_selection selection;
    const char *times;
    enum cli_yield yield;
    bool names_input;
    bool strict;
    bool shows_times; /* cli_reader_prepare() sets it, and a view with none clears it. */
    struct aux_run_options run;
    struct aux_text cache_path, registers;
    struct cli_progress progress;
    struct aux_session *session;

    /* For the commands that take --shard: see shard.h. */
    const char *output;
    struct {
        uint32_t number, count; /* 0 without --shard. */
        struct aux_text words;  /* The command and its own arguments, each ending in a NUL. */
    } shard;
    struct aux_shard_result *merged; /* Takes the place of the trace. `session` is then its. */
};

/*
 * Parses the shared options into `reader`, and the command's own with `own`, whose parser gets
 * `own_input`. Exits after --help, or a mistake.
 */
void cli_reader_parse(struct cli_reader *reader, const struct argp *own, void *own_input, int argc,
                      char **argv);

/* Whether there is any of --pid, --tid, --cpu, --comms and --time. */
bool cli_reader_filters(const struct cli_reader *reader);

AUX_MUST_USE struct aux_error *cli_reader_open(struct cli_reader *reader);
/* Reads --time, whose shares need to know the input. */
AUX_MUST_USE struct aux_error *cli_reader_select_times(struct cli_reader *reader);
/* Does both, and all else that comes before decoding. */
AUX_MUST_USE struct aux_error *cli_reader_prepare(struct cli_reader *reader, bool prints_meanwhile);

/* Tells of damage, `gaps` and `error`, of which either may be NULL. Returns the exit status. */
int cli_reader_finish(struct cli_reader *reader, const struct aux_gap_log *gaps,
                      struct aux_error *error);
