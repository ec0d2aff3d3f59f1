/* The files that a machine's code and symbols come from, for a pack. */
#pragma once

#include "machine/machine.h"

/* Whether the recording can have run any of `binary`: it may have left the kernel out. */
bool aux_machine_needs(const struct aux_machine *machine, const struct aux_binary *binary);

/* Finds them all, and appends them. They last as long as the machine. */
AUX_MUST_USE struct aux_error *aux_machine_list_files(const struct aux_machine *machine,
                                                      struct aux_members *members);
