/* Replays the jitdumps of a recording into their processes, in step with its records. */
#pragma once

#include "machine/machine.h"

/* Each that returns a bool gives false when memory or a quota runs out. */

/* Starts on the dump that `thread` has mapped to announce it. */
AUX_MUST_USE bool aux_jits_add(struct aux_machine *machine, struct aux_system *system,
                               const struct aux_thread *thread, const char *path);
/* Replays what was written up to `time`. */
AUX_MUST_USE bool aux_jits_advance(struct aux_machine *machine, uint64_t time);
/* Looks for what JITs that still run have written since their dumps were opened. */
AUX_MUST_USE bool aux_jits_refresh(struct aux_machine *machine);
/* Drops what is left of the dumps of a process that has called exec. */
void aux_jits_close(struct aux_machine *machine, const struct aux_space *space);
void aux_jits_deinit(struct aux_machine *machine);
