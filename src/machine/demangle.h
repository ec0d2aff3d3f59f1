/* C++ and Rust names as perf shows them: with no parameter list and no hash. */
#pragma once

enum {
    AUX_DEMANGLED_MAX = 16 << 10
};

/* Returns `buffer`, or `name` itself if that is not mangled or the result would not fit. */
const char *aux_demangle(const char *name, char buffer[AUX_DEMANGLED_MAX]);
