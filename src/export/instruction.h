/* One instruction as text. */
#pragma once

#include "base/text.h"
#include "flow/event.h"

struct aux_instruction {
    uint64_t ip;
    enum aux_isa isa;
    struct aux_bytes bytes; /* None if we do not have it. */
};

/* The instruction of an event of the flow. */
static inline struct aux_instruction aux_instruction_of(const struct aux_event *event)
{
    const struct aux_block *block = event->block;
    if (!block)
        return (struct aux_instruction){.ip = event->ip};
    return (struct aux_instruction){event->ip,
                                    block->code->isa,
                                    {block->code->bytes.data + block->offset + event->at,
                                     aux_block_insn_length(block, event->at)}};
}

/* Reads the one at `ip` from its binary, if that is for x86. */
struct aux_instruction aux_instruction_at(const struct aux_view *view, uint64_t ip);

/* "48 89 e7" */
void aux_text_instruction_bytes(struct aux_text *text, struct aux_instruction instruction);
/* "mov %rsp, %rdi", or its bytes if it is too new for the disassembler. */
void aux_text_disassembly(struct aux_text *text, struct aux_instruction instruction);
/* The columns insnlen, insn and disasm, as far as `fields` has them. */
void aux_text_instruction_columns(struct aux_text *text, unsigned fields,
                                  struct aux_instruction instruction);
