/* How a command that reads a trace ends on a signal. */
#pragma once

#include "base/draft.h"

/* From now on, reading a mapped file that has shrunk gives a message and CLI_FAILED. */
void cli_explain_bus_errors(void);

/* Opens the process's one draft, which is removed if the process ends before it is closed. */
AUX_MUST_USE struct aux_error *cli_draft_open(const char *path, struct aux_draft **result);
/* As aux_draft_close(). */
AUX_MUST_USE struct aux_error *cli_draft_close(struct aux_error *error);
