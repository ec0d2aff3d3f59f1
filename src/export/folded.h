/* Folded stacks, as flame graph tools read them: "comm;main;f 12" for 12 instructions in f. */
#pragma once

#include "analyse/profile.h"
#include "base/text.h"

AUX_MUST_USE struct aux_error *aux_folded_write(const struct aux_profile *profile,
                                                const struct aux_writer *writer);
