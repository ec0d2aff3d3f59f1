/* perf's names for the kinds of branch. */
#pragma once

enum {
    AUX_FLAGS_WIDTH = 24
};

/* Writes the whole column, with no NUL. */
void aux_format_flags(unsigned flags, char column[AUX_FLAGS_WIDTH]);
