/* All that the program writes: results to stdout; messages and progress to stderr. */
#pragma once

#include "base/text.h"

extern const struct aux_writer cli_stdout;

AUX_MUST_USE struct aux_error *cli_write(const char *data, size_t size);
/* Writes `text` to stdout and frees it. */
AUX_MUST_USE struct aux_error *cli_print(struct aux_text *text);

/* One line on stderr, with anything from a trace escaped. */
AUX_PRINTF(1, 2) void cli_warn(const char *format, ...);
/* The same, of a text that may have lacked memory. Frees it. */
void cli_warn_text(struct aux_text *text);
/* As cli_warn(), for what is not a problem. */
AUX_PRINTF(1, 2) void cli_note(const char *format, ...);

/* As after `| head`: the reader has all that it wants, so it is no failure. May be given NULL. */
bool cli_is_closed_pipe(const struct aux_error *error);
/* Reports and destroys `error`, which may be NULL, and returns the exit status for it. */
int cli_finish(struct aux_error *error);

/* A line on a terminal that tells how far long work has got. */
struct cli_progress {
    double due; /* When to draw it next. */
    bool drawn;
};

/* False if there is no terminal to draw on, or results are scrolling by on it. */
bool cli_progress_begin(struct cli_progress *progress, bool prints_meanwhile);
void cli_progress_update(void *self, uint64_t done, uint64_t total);
void cli_progress_end(struct cli_progress *progress);
