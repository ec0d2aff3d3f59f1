/* The PLT stubs that GNU ld, gold and LLD write for AArch64 and 32-bit Arm. They vary in size. */
#pragma once

#include "base/bytes.h"

/*
 * Each reads what starts `code`, which is at `address`, and returns its size: at least 4. `slot` is
 * the GOT entry that it jumps through, or 0 if it is no stub.
 */
size_t aux_plt_read_a64(struct aux_bytes code, uint64_t address, uint64_t *slot);
size_t aux_plt_read_a32(struct aux_bytes code, uint64_t address, uint64_t *slot);
