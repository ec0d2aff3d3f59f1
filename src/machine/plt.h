/* The stubs of a procedure linkage table, which no symbol table lists. */
#pragma once

#include "machine/elf.h"

struct aux_plt_stub {
    uint64_t file_offset, size;
    uint64_t slot;      /* The address of the GOT entry that it jumps through. */
    const char *target; /* The symbol that the slot is bound to, or NULL. */
    uint64_t resolver;  /* Failing that, the address of the ifunc that fills the slot, or 0. */
};

/* All zeros is an empty one. */
struct aux_plt {
    uint64_t header_offset, header_size; /* The lazy binding code at the start of ".plt". */
    AUX_VEC(struct aux_plt_stub) stubs;
};

/* `segments` are all that `elf` loads. False when memory runs out. */
AUX_MUST_USE bool aux_plt_read(struct aux_plt *plt, const struct aux_elf *elf,
                               const struct aux_load_segments *segments);
void aux_plt_deinit(struct aux_plt *plt);
