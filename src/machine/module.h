/* A kernel module's file, for when no kcore holds its code. Its .text starts its mapping. */
#pragma once

#include "machine/kernel.h"

/* Empty if `file` is no ELF file with a .text. */
struct aux_load_segment aux_module_text(struct aux_bytes file);

/*
 * A copy of the .text, with its branches linked as they were at `address` in `kernel`. A branch to
 * an unknown place becomes an invalid instruction. aux_file_unmap() frees it. Empty on failure.
 */
struct aux_bytes aux_module_link(struct aux_bytes file, uint64_t address,
                                 struct aux_kernel *kernel);
