/* C++ and Rust names as perf shows them: with no parameter list and no hash. */
#pragma once

#include <stdbool.h>

enum {
    AUX_DEMANGLED_MAX = 16 << 10
};

/* False if `name` is not mangled, or the result would not fit. */
bool aux_demangle(const char *name, char buffer[AUX_DEMANGLED_MAX]);
