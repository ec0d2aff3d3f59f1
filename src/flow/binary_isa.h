/* The instruction set of a binary's code, for when the trace does not give it. */
#pragma once

#include "flow/insn.h"
#include "machine/binary.h"

/* `native` for a file that is missing or not ELF. AUX_ISA_COUNT for a machine that we lack. */
enum aux_isa aux_binary_isa(struct aux_binary *binary, uint64_t offset, enum aux_isa native);
