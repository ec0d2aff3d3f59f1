/* The records that say where code is: MMAP, KSYMBOL and TEXT_POKE. */
#pragma once

#include "machine/machine.h"

/* Each gives false when memory or a quota runs out. */

AUX_MUST_USE bool aux_map_user(struct aux_machine *machine, struct aux_system *system,
                               const struct aux_thread *thread, uint64_t time,
                               const struct aux_mmap_record *mmap);

AUX_MUST_USE bool aux_map_kernel(struct aux_machine *machine, struct aux_system *system,
                                 uint64_t time, const struct aux_mmap_record *mmap);
AUX_MUST_USE bool aux_map_ksymbol(struct aux_machine *machine, struct aux_system *system,
                                  const struct aux_record *record);
AUX_MUST_USE bool aux_map_text_poke(struct aux_system *system, const struct aux_record *record);
/* Maps a kernel that no record has described, by the files that were named for it. */
AUX_MUST_USE bool aux_map_unrecorded_kernel(struct aux_machine *machine, struct aux_system *system);

/* Takes in the build ids that the header has gained. */
AUX_MUST_USE bool aux_index_build_ids(struct aux_machine *machine);
/* The build id that the recording gives a mapping of `system`. NULL if it gives none. */
const struct aux_build_id *aux_mapped_build_id(const struct aux_machine *machine,
                                               const struct aux_system *system,
                                               const struct aux_mmap_record *mmap);
