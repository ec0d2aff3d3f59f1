/* The formats that are made of edge counts. Each appends the whole of its file to `text`. */
#pragma once

#include "export/subject.h"

/* The pre-aggregated profile of `perf2bolt -pa`. */
AUX_MUST_USE struct aux_error *aux_bolt_text(const struct aux_subject *subject,
                                             struct aux_text *text);
/* The input of `llvm-profgen --unsymbolized-profile`. */
AUX_MUST_USE struct aux_error *aux_profgen_text(const struct aux_subject *subject,
                                                struct aux_text *text);
/* The input of `create_gcov --profiler=text`. */
AUX_MUST_USE struct aux_error *aux_autofdo_text(const struct aux_subject *subject,
                                                struct aux_text *text);
/* A tracefile, as geninfo(1) describes it. */
AUX_MUST_USE struct aux_error *aux_lcov_text(const struct aux_subject *subject,
                                             struct aux_text *text);
