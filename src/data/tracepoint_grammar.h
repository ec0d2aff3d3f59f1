/* The part of C that libtraceevent's parser gets through unharmed. Its error paths are not safe. */
#pragma once

#include "data/tracepoint_check.h"

/*
 * Whether the library may be given the `print fmt` of `format`. It writes numbers over the uses of
 * `sizeof`, in which the library reads memory that it has freed.
 */
bool aux_format_admit_print(char *format, const struct aux_format_outline *outline, int long_size);
