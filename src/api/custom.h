/* A caller's decoder, dressed as one of our formats. */
#pragma once

#include "base/arena.h"
#include "queue/format.h"

#include <auxtrace/decoder.h>

/* Checks and copies a caller's type. Its title goes into `arena`. */
AUX_MUST_USE struct aux_error *aux_custom_read_type(struct aux_decoder_type *type,
                                                    const struct aux_decoder_type *given,
                                                    struct aux_arena *arena);
/* `trace` may be NULL. The decoder's format destroys it. */
AUX_MUST_USE struct aux_error *aux_custom_create(const struct aux_decoder_type *type,
                                                 const struct aux_trace *trace,
                                                 const struct aux_format_setup *setup,
                                                 struct aux_decoder **result);
