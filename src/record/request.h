/* Checks the options, and resolves the text in them, once for whichever unit is then taken. */
#pragma once

#include "record/unit.h"

/* `request` starts as all zeros, and must be deinitialised even on failure. */
AUX_MUST_USE struct aux_error *aux_unit_request_init(struct aux_unit_request *request,
                                                     const struct aux_record_options *options,
                                                     struct aux_arena *arena);
void aux_unit_request_deinit(struct aux_unit_request *request);
