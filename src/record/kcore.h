/* A copy of the running kernel's code, which patches itself and so differs from its file. */
#pragma once

#include "base/error.h"

/* Says why the kernel of `proc`, which is usually "/proc", cannot be copied. */
AUX_MUST_USE struct aux_error *aux_kcore_check(const char *proc);
/* Makes `folder`, with kcore, kallsyms and modules as perf's kcore_dir has them. */
AUX_MUST_USE struct aux_error *aux_kcore_copy(const char *proc, const char *folder);
