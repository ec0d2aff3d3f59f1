/*
 * The x86 encodings that are newer than Zydis 4.0: APX, FRED, and whatever is yet added to the
 * opcode maps whose instructions all have one shape. Each function reads a zero-padded copy of the
 * instruction, and a length of 0 means that it is something else.
 */
#pragma once

#include "flow/insn.h"

enum {
    AUX_X86_MAX_LENGTH = 15,
    AUX_X86_PADDED_SIZE = 32,
};

/* ERETS and ERETU. */
size_t aux_x86_eret_length(const uint8_t bytes[AUX_X86_PADDED_SIZE]);
size_t aux_x86_jmpabs_length(const uint8_t bytes[AUX_X86_PADDED_SIZE]);

/* Rewrites a REX2 prefix as a REX. The result is `saved` bytes shorter, and of the same kind. */
bool aux_x86_lower_rex2(uint8_t bytes[AUX_X86_PADDED_SIZE], size_t *saved);

/* The length of a VEX, EVEX or three-byte-opcode instruction. None of them branches. */
size_t aux_x86_length_by_shape(enum aux_isa isa, const uint8_t bytes[AUX_X86_PADDED_SIZE]);
