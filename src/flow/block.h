/*
 * The lower level of the code graph: basic blocks. They are keyed by their offset in a region, so
 * all processes that map the region share them, and all workers do too, without locks. A block is
 * constant once it is published, apart from its links, which each go from NULL to their one value.
 */
#pragma once

#include "base/arena.h"
#include "base/compiler.h"
#include "flow/insn.h"

#include <stdatomic.h>

enum {
    AUX_BLOCK_MAX_INSTRUCTIONS = 64
};

/* The bytes of one region, read as one instruction set. */
struct aux_code {
    struct aux_bytes bytes; /* To the end of the file: an instruction may straddle the region's. */
    uint32_t size;          /* Where instructions may start. */
    enum aux_isa isa;
    const struct aux_region *region;
    struct aux_scopes *scopes; /* If not NULL, each block has a scope, and ends where that does. */
    _Atomic(uint8_t) *lengths; /* Of the x86 instruction at each offset, once asked for. */
    _Atomic(struct aux_block *) *buckets; /* The blocks that start in each few bytes. */
};

/* Instructions that run one after another. Only the last can branch. */
struct aux_block {
    _Atomic(struct aux_block *) next[2]; /* After it, and at its direct target. */
    struct aux_insn last;
    uint32_t offset;
    uint16_t size;
    uint8_t instructions; /* 0 if the bytes at `offset` are no instruction. */
    struct aux_code *code;
    union { /* What starts here. A graph has only one of the two kinds. */
        _Atomic(struct aux_node *) node;
        _Atomic(struct aux_leg *) leg;
    };
    struct aux_block *same_bucket;
    const struct aux_scope *scope; /* NULL unless its code has `scopes`. */
};

/* False when memory runs out. */
AUX_MUST_USE bool aux_code_init(struct aux_code *code, struct aux_bytes bytes, uint64_t size,
                                enum aux_isa isa);
void aux_code_deinit(struct aux_code *code);

/* The block at `offset`, below the code's size. A new one comes from `arena`, or is NULL. */
struct aux_block *aux_code_block(struct aux_code *code, uint32_t offset, struct aux_arena *arena);

/*
 * The length of an instruction of `block`, `at` bytes from its start. The file may have changed
 * since the block was read: even so it is never 0, and it is safe to go on by such lengths.
 */
unsigned aux_block_insn_length(const struct aux_block *block, unsigned at);

/* How far from its start a block's last instruction lies. */
static inline unsigned aux_block_last(const struct aux_block *block)
{
    return (unsigned)block->size - block->last.length;
}

/* How far from its start control goes, by the direct branch if `taken`. Modulo 2^64. */
static inline uint64_t aux_block_step(const struct aux_block *block, bool taken)
{
    return block->size + (taken ? (uint64_t)(int64_t)block->last.displacement : 0);
}

/* The instruction of `block` that lies `at` bytes from its start. */
static inline struct aux_insn aux_block_insn(const struct aux_block *block, unsigned at)
{
    return at == aux_block_last(block)
               ? block->last
               : (struct aux_insn){.length = (uint8_t)aux_block_insn_length(block, at)};
}

/* Whether it ends in a direct branch that stays in its code. */
static inline bool aux_block_knows_target(const struct aux_block *block)
{
    return (block->last.exit == AUX_EXIT_DIRECT || block->last.exit == AUX_EXIT_CONDITIONAL) &&
           block->offset + aux_block_step(block, true) < block->code->size;
}

struct aux_block *aux_block_link(struct aux_block *block, bool taken, struct aux_arena *arena);

/* The block that comes next. NULL if it lies outside this code, or memory runs out. */
static inline struct aux_block *aux_block_next(struct aux_block *block, bool taken,
                                               struct aux_arena *arena)
{
    struct aux_block *next = atomic_load_explicit(&block->next[taken], memory_order_acquire);
    return AUX_LIKELY(next) ? next : aux_block_link(block, taken, arena);
}
