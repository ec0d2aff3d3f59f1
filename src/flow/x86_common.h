/*
 * The 64-bit instructions that compilers mostly emit, classified by table in a tenth of the time
 * that Zydis takes. It knows only encodings that are sure to be valid, and a test holds it to
 * Zydis.
 */
#pragma once

#include "flow/insn.h"

/* A length of 0 means that it is something else, or that `code` ends soon. */
struct aux_insn aux_x86_classify_common(struct aux_bytes code);
/* Its twin, which knows every instruction. */
struct aux_insn aux_x86_classify_any(enum aux_isa isa, struct aux_bytes code);
