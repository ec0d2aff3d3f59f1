/* Where a result goes: to stdout, or to a file that appears whole or not at all. */
#pragma once

#include "base/draft.h"
#include "session/session.h"

struct cli_output {
    struct aux_writer writer;
    struct aux_draft *draft; /* NULL for stdout. */
};

/* Whether `path` is NULL or "-". */
bool cli_is_stdout(const char *path);

AUX_MUST_USE struct aux_error *cli_output_open(struct cli_output *output, const char *path);
/* Keeps the file unless there is an error, or `source` cannot be trusted. Returns the first cause.
 */
AUX_MUST_USE struct aux_error *cli_output_close(struct cli_output *output,
                                                const struct aux_session *source,
                                                struct aux_error *error);

/* Writes `text` to `path`, if `source` can be trusted, and frees it. */
AUX_MUST_USE struct aux_error *cli_print_to(const char *path, const struct aux_session *source,
                                            struct aux_text *text);

/* Refuses an output that would replace the input. */
AUX_MUST_USE struct aux_error *cli_check_output(const char *input, const char *output);
