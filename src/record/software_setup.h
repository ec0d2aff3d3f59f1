/* Finds qemu and the plugin, and makes the memory that they share with the recorder. */
#pragma once

#include "emulator/journal.h"
#include "record/software_event.h"

/* The calling thread stands for the recorder: if it dies, the plugin lets the program run free. */
AUX_MUST_USE struct aux_error *aux_journals_create(const struct aux_unit_request *request,
                                                   const struct aux_software_model *model,
                                                   struct aux_journals **result);
/* From the same thread. */
void aux_journals_destroy(struct aux_journals *shared);
/* Lets every thread that waits for room go on, untraced. */
void aux_journals_close(struct aux_journals *shared);
