/* pprof's profile.proto, compressed with gzip: one sample for each distinct stack. */
#pragma once

#include "analyse/profile.h"
#include "base/text.h"

AUX_MUST_USE struct aux_error *aux_pprof_write(const struct aux_profile *profile,
                                               const struct aux_writer *writer);
