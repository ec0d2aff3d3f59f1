/* Builds the machine from the records that tell of threads, mappings and context switches. */
#pragma once

#include "data/recording.h"
#include "machine/machine.h"

/* Records come in time order. Those of other kinds are ignored. */
AUX_MUST_USE struct aux_error *aux_machine_apply(struct aux_machine *machine,
                                                 const struct aux_recording *recording,
                                                 const struct aux_record *record);

/* Gives `cpu` to a thread, as a switch record would. Applying a sched_switch sample does this. */
AUX_MUST_USE struct aux_error *aux_machine_switch_to(struct aux_machine *machine, int32_t cpu,
                                                     int32_t next_tid, uint64_t time);
