/* All that a recording says before its first event: the machine, the events and the trace unit. */
#pragma once

#include "record/unit.h"

AUX_MUST_USE struct aux_error *aux_write_preamble(struct aux_data_writer *writer,
                                                  const struct aux_unit *unit,
                                                  char *const *command_line);

/* `type` is one of AUX_NOTE_*. */
AUX_MUST_USE struct aux_error *aux_write_note(struct aux_data_writer *writer, uint64_t type,
                                              struct aux_bytes contents);
