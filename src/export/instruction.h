/* One instruction as text. */
#pragma once

#include "export/arm_text.h"
#include "flow/event.h"

struct aux_instruction {
    uint64_t ip;
    enum aux_isa isa;
    struct aux_bytes bytes; /* None if we do not have it. */
    unsigned lead;          /* How far before it lies the IT instruction that governs it, or 0. */
};

/* What one worker needs to read and print instructions. */
struct aux_disassembler {
    enum aux_isa native; /* Of code that is in no ELF file. AUX_ISA_COUNT if it is not known. */
    struct aux_arm_text arm;
};

/* `arch` is the recording's, as uname(2) gives it, or NULL. */
struct aux_disassembler aux_disassembler_for(const char *arch);
void aux_disassembler_deinit(struct aux_disassembler *disassembler);

/* The instruction that lies `at` bytes into `block`, and at `ip`. */
struct aux_instruction aux_instruction_in(const struct aux_block *block, unsigned at, uint64_t ip);
/* Reads the one at `ip` from its binary, if that is for x86 or Arm. */
struct aux_instruction aux_instruction_at(const struct aux_disassembler *disassembler,
                                          const struct aux_view *view, uint64_t ip);

/* "48 89 e7" */
void aux_text_instruction_bytes(struct aux_text *text, struct aux_instruction instruction);
/* "mov %rsp, %rdi", or its bytes if it is too new for the disassembler. */
void aux_text_disassembly(struct aux_text *text, struct aux_disassembler *disassembler,
                          struct aux_instruction instruction);
/* The columns insnlen, insn and disasm, as far as `fields` has them. */
void aux_text_instruction_columns(struct aux_text *text, struct aux_disassembler *disassembler,
                                  uint64_t fields, struct aux_instruction instruction);
