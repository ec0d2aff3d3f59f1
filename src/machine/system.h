/* The host and its guests: which there are, and where the files of each are to be found. */
#pragma once

#include "machine/machine.h"

/* Each gives NULL or false when memory or a quota runs out. */

/* Sets up the host, and the guests that the options or the input name, to read `recording`. */
AUX_MUST_USE bool aux_systems_start(struct aux_machine *machine,
                                    const struct aux_recording *recording);
/* Finds or adds the guest of the hypervisor `pid`, or the default guest for 0. */
struct aux_system *aux_systems_guest(struct aux_machine *machine, int32_t pid);
void aux_system_deinit(struct aux_system *system);

/* Whether any event was recorded in the kernel. perf describes the kernel even if none was. */
bool aux_machine_records_kernel(const struct aux_machine *machine);

/* A file of `system`, with the places where it may be. */
struct aux_wanted_file aux_system_wants(const struct aux_system *system, enum aux_binary_kind kind,
                                        const char *path);

/* Notes that `space` is about to change, for the next freeze. */
AUX_MUST_USE bool aux_machine_touch(struct aux_machine *machine, struct aux_space *space);

/*
 * Whether the recording states the release and the architecture of the running kernel. A pipe
 * states them after its first record, and before any mapping.
 */
bool aux_machine_ran_this_kernel(const struct aux_machine *machine);
