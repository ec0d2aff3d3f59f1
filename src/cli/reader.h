/* What the commands that read a trace have in common: their options, their start and their end. */
#pragma once

#include "analyse/gaps.h"
#include "cli/terminal.h"
#include "session/consumer.h"

#include <argp.h>

/* A command's own options take keys from here up. */
enum {
    CLI_FIRST_KEY = 0x200
};

/* All zeros, before the arguments are parsed. */
struct cli_reader {
    struct aux_session_options options;
    struct aux_selection selection;
    const char *times;
    bool strict;
    bool shows_times; /* cli_reader_prepare() sets it, and a view with none clears it. */
    struct aux_run_options run;
    struct aux_text cache_path;
    struct cli_progress progress;
    struct aux_session *session;
};

/*
 * Parses the shared options into `reader`, and the command's own with `own`, whose parser gets
 * `own_input`. Exits after --help, or a mistake.
 */
void cli_reader_parse(struct cli_reader *reader, const struct argp *own, void *own_input, int argc,
                      char **argv);
/* For a parser: exits if `error` is not NULL. */
void cli_check_option(struct aux_error *error);
/* Likewise, unless `text` is a number from 1 to `most`. */
unsigned cli_parse_count(const char *option, const char *text, unsigned most);

AUX_MUST_USE struct aux_error *cli_reader_open(struct cli_reader *reader);
/* Reads --time, whose shares need to know the input. */
AUX_MUST_USE struct aux_error *cli_reader_select_times(struct cli_reader *reader);
/* Does both, and all else that comes before decoding. */
AUX_MUST_USE struct aux_error *cli_reader_prepare(struct cli_reader *reader, bool prints_meanwhile);

/* Tells of damage, `gaps` and `error`, of which either may be NULL. Returns the exit status. */
int cli_reader_finish(struct cli_reader *reader, const struct aux_gap_log *gaps,
                      struct aux_error *error);
