/* --itrace, which `script` and `inject` share. */
#pragma once

#include "session/session.h"
#include "synth/itrace.h"

/* Exits unless `letters` suit it. Like perf it takes none at all, but it warns. */
void cli_parse_itrace(const char *letters, struct aux_itrace *itrace);
/* Says so if it asks for what a trace of sampled operations cannot give. */
void cli_warn_of_sampling(const struct aux_session *session, const struct aux_itrace *itrace);
