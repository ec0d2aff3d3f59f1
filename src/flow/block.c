#include "flow/block.h"

#include <stdlib.h>

enum {
    BUCKET_BYTES = 64,
    ENDS_BLOCK = 0x80, /* Set in `lengths`, for an instruction that may not go on to the next. */
};

/* Both tables are as long as the code, but only the pages for code that ran are ever touched. */
bool aux_code_init(struct aux_code *code, struct aux_bytes bytes, uint64_t size, enum aux_isa isa)
{
    size = AUX_MIN(AUX_MIN(size, bytes.size), INT32_MAX);
    *code = (struct aux_code){
        .bytes = bytes,
        .size = (uint32_t)size,
        .isa = isa,
        .lengths = calloc(size + 1, sizeof *code->lengths),
        .buckets = calloc(size / BUCKET_BYTES + 1, sizeof *code->buckets),
    };
    if (code->lengths && code->buckets)
        return true;
    aux_code_deinit(code);
    return false;
}

void aux_code_deinit(struct aux_code *code)
{
    free(code->lengths);
    free(code->buckets);
}

/* Blocks overlap wherever a branch lands inside another, and `lengths` spares decoding twice. */
static struct aux_insn classify(struct aux_code *code, uint32_t offset)
{
    const uint8_t known = atomic_load_explicit(&code->lengths[offset], memory_order_relaxed);
    if (known && !(known & ENDS_BLOCK))
        return (struct aux_insn){.length = known, .exit = AUX_EXIT_NEXT};

    const struct aux_insn insn = aux_x86_classify(
        code->isa, (struct aux_bytes){code->bytes.data + offset, code->bytes.size - offset});
    atomic_store_explicit(&code->lengths[offset],
                          insn.length | (insn.exit == AUX_EXIT_NEXT ? 0 : ENDS_BLOCK),
                          memory_order_relaxed);
    return insn;
}

/* Stops before bytes that are no instruction, so that they get an empty block of their own. */
static void read_block(struct aux_block *block)
{
    block->last.exit = AUX_EXIT_INVALID;
    do {
        const struct aux_insn insn = classify(block->code, block->offset + block->size);
        if (insn.exit == AUX_EXIT_INVALID)
            break;
        block->last = insn;
        block->size = (uint16_t)(block->size + insn.length);
        block->instructions++;
    } while (block->last.exit == AUX_EXIT_NEXT &&
             block->instructions < AUX_BLOCK_MAX_INSTRUCTIONS &&
             block->offset + block->size < block->code->size);
}

static struct aux_block *search_bucket(struct aux_block *block, uint32_t offset)
{
    while (block && block->offset != offset)
        block = block->same_bucket;
    return block;
}

struct aux_block *aux_code_block(struct aux_code *code, uint32_t offset, struct aux_arena *arena)
{
    _Atomic(struct aux_block *) *bucket = &code->buckets[offset / BUCKET_BYTES];
    struct aux_block *head = atomic_load_explicit(bucket, memory_order_acquire);
    struct aux_block *found = search_bucket(head, offset);
    if (found)
        return found;

    struct aux_block *block = aux_arena_alloc(arena, sizeof *block);
    if (!block)
        return NULL;
    block->code = code;
    block->offset = offset;
    read_block(block);
    /* If another worker publishes the same block first, ours is left unused in the arena. */
    do {
        block->same_bucket = head;
        if (atomic_compare_exchange_weak(bucket, &head, block))
            return block;
        found = search_bucket(head, offset);
    } while (!found);
    return found;
}

unsigned aux_block_insn_length(const struct aux_block *block, unsigned at)
{
    return atomic_load_explicit(&block->code->lengths[block->offset + at], memory_order_relaxed) &
           ~(unsigned)ENDS_BLOCK;
}

struct aux_block *aux_block_link(struct aux_block *block, bool taken, struct aux_arena *arena)
{
    const uint64_t offset = block->offset + aux_block_step(block, taken);
    if (offset >= block->code->size)
        return NULL;
    struct aux_block *next = aux_code_block(block->code, (uint32_t)offset, arena);
    if (next)
        atomic_store_explicit(&block->next[taken], next, memory_order_release);
    return next;
}
