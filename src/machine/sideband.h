/* Builds the machine from the records that tell of threads, mappings and context switches. */
#pragma once

#include "data/recording.h"
#include "machine/machine.h"

/*
 * Records come in time order. A sample makes its thread known, and one of sched_switch stands in
 * for switch records. Those of other kinds are ignored.
 */
AUX_MUST_USE struct aux_error *aux_machine_apply(struct aux_machine *machine,
                                                 const struct aux_recording *recording,
                                                 const struct aux_record *record);
