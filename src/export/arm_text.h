/* Arm instructions as text, through Capstone. */
#pragma once

#include "base/text.h"
#include "flow/insn.h"

/* One worker's. All zeros is a new one. Loading Capstone takes milliseconds, so it waits for use.
 */
struct aux_arm_text {
    struct aux_capstone *capstone;
};

void aux_arm_text_deinit(struct aux_arm_text *arm);

/*
 * Appends the instruction `code`, which is at `ip`: "ldr x0, [sp, #8]", or ".inst 0xd65f0bff" if
 * Capstone does not know it. `lead` bytes before it is the IT instruction that governs it, if not
 * 0.
 */
void aux_text_arm(struct aux_text *text, struct aux_arm_text *arm, enum aux_isa isa, uint64_t ip,
                  struct aux_bytes code, unsigned lead);
