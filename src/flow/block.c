#include "flow/block.h"

#include "flow/arm.h"
#include "flow/x86_newer.h"
#include "machine/scope.h"

#include <stdlib.h>

enum {
    BUCKET_BYTES = 64,
    /* How far past its end code that has changed can lead: an event counts up to 255 lengths. */
    OVERRUN = UINT8_MAX * AUX_X86_MAX_LENGTH,
};

/* Both tables are as long as the code, but only the pages for code that ran are ever touched. */
bool aux_code_init(struct aux_code *code, struct aux_bytes bytes, uint64_t size, enum aux_isa isa)
{
    size = AUX_MIN(AUX_MIN(size, bytes.size), INT32_MAX);
    *code = (struct aux_code){
        .bytes = bytes,
        .size = (uint32_t)size,
        .isa = isa,
        .lengths = calloc(aux_isa_is_arm(isa) ? 1 : size + OVERRUN, sizeof *code->lengths),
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

static struct aux_bytes bytes_at(const struct aux_code *code, uint32_t offset)
{
    return (struct aux_bytes){code->bytes.data + offset, code->bytes.size - offset};
}

static struct aux_insn classify(const struct aux_code *code, uint32_t offset)
{
    return aux_x86_classify(code->isa, bytes_at(code, offset));
}

/*
 * Returns whether the block may take another instruction. It stops before bytes that are none, so
 * that they get an empty block of their own.
 */
static AUX_ALWAYS_INLINE bool append(struct aux_block *block, struct aux_insn insn)
{
    if (insn.exit == AUX_EXIT_INVALID)
        return false;
    block->last = insn;
    block->size = (uint16_t)(block->size + insn.length);
    block->instructions++;
    return insn.exit == AUX_EXIT_NEXT && block->instructions < AUX_BLOCK_MAX_INSTRUCTIONS &&
           block->offset + block->size < block->code->size;
}

/* What is left of an IT block that starts with a WFE, which ends a block of ours: a spin lock. */
static unsigned guarded_at(const struct aux_code *code, uint32_t offset)
{
    if (code->isa != AUX_ISA_T32 || offset < 4)
        return 0;
    const unsigned count =
        aux_t32_it_count((uint16_t)aux_load_le(code->bytes.data + offset - 4, 2));
    return count && aux_arm_classify(code->isa, bytes_at(code, offset - 2)).exit == AUX_EXIT_WAIT
               ? count - 1
               : 0;
}

static void read_arm_block(struct aux_block *block)
{
    const struct aux_code *code = block->code;
    /* How many instructions of an IT block are still to come. */
    unsigned guarded = guarded_at(code, block->offset);
    struct aux_insn insn;
    do {
        const struct aux_bytes rest = bytes_at(code, block->offset + block->size);
        insn = aux_arm_classify(code->isa, rest);
        if (guarded) {
            guarded--;
            insn = aux_arm_make_conditional(insn);
        } else if (code->isa == AUX_ISA_T32 && insn.length == 2) {
            guarded = aux_t32_it_count((uint16_t)aux_load_le(rest.data, 2));
            /* An IT block stays in one piece. */
            if (block->instructions + guarded >= AUX_BLOCK_MAX_INSTRUCTIONS)
                return;
        }
    } while (append(block, insn));
}

static void read_block(struct aux_block *block)
{
    block->last.exit = AUX_EXIT_INVALID;
    if (aux_isa_is_arm(block->code->isa)) {
        read_arm_block(block);
        return;
    }
    while (append(block, classify(block->code, block->offset + block->size)))
        continue;
}

/* Gives a block its scope, and takes away what lies beyond that. False when memory runs out. */
static bool confine(struct aux_block *block)
{
    const struct aux_code *code = block->code;
    struct aux_reach reach = aux_scopes_find(code->scopes, code->region, block->offset);
    block->scope = reach.scope;
    uint8_t instructions = 0;
    for (unsigned at = 0, from = 0; reach.scope && reach.size <= aux_block_last(block) - from;) {
        const unsigned length = aux_block_insn_length(block, at);
        at += length;
        instructions++;
        if (at - from < reach.size)
            continue;
        from = at;
        reach = aux_scopes_find(code->scopes, code->region, block->offset + at);
        if (reach.scope != block->scope) {
            block->last = (struct aux_insn){.length = (uint8_t)length, .exit = AUX_EXIT_NEXT};
            block->size = (uint16_t)at;
            block->instructions = instructions;
            break;
        }
    }
    return reach.scope;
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
    if (code->scopes && !confine(block))
        return NULL;
    /* If another worker publishes the same block first, ours is left unused in the arena. */
    do {
        block->same_bucket = head;
        if (atomic_compare_exchange_weak(bucket, &head, block))
            return block;
        found = search_bucket(head, offset);
    } while (!found);
    return found;
}

static __attribute__((noinline)) unsigned learn_length(const struct aux_code *code, uint32_t offset)
{
    const uint8_t found = offset < code->bytes.size ? classify(code, offset).length : 0;
    const uint8_t length = found ? found : 1;
    atomic_store_explicit(&code->lengths[offset], length, memory_order_relaxed);
    return length;
}

unsigned aux_block_insn_length(const struct aux_block *block, unsigned at)
{
    const struct aux_code *code = block->code;
    const uint32_t offset = block->offset + at;
    if (aux_isa_is_arm(code->isa))
        return code->isa != AUX_ISA_T32 || offset + 2 > code->bytes.size
                   ? aux_isa_alignment(code->isa)
                   : aux_arm_length(AUX_ISA_T32, code->bytes.data + offset);
    const uint8_t length = atomic_load_explicit(&code->lengths[offset], memory_order_relaxed);
    return AUX_LIKELY(length) ? length : learn_length(code, offset);
}

struct aux_block *aux_block_link(struct aux_block *block, bool taken, struct aux_arena *arena)
{
    const uint64_t offset = block->offset + aux_block_step(block, taken);
    if (offset >= block->code->size || (taken && block->last.exit == AUX_EXIT_EXCHANGE))
        return NULL;
    struct aux_block *next = aux_code_block(block->code, (uint32_t)offset, arena);
    if (next)
        atomic_store_explicit(&block->next[taken], next, memory_order_release);
    return next;
}
