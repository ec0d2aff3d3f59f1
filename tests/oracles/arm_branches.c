/*
 * Usage: arm_branches a64|a32|t32 FILE. Reads a flat file as one block after another, and prints
 * "OFFSET EXIT FLAGS TARGET" for each instruction that ends one, for comparison with objdump.
 */
#include "base/file.h"
#include "flow/block.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const exits[] = {
    [AUX_EXIT_TRAP] = "trap",         [AUX_EXIT_WAIT] = "wait",
    [AUX_EXIT_BARRIER] = "barrier",   [AUX_EXIT_DIRECT] = "direct",
    [AUX_EXIT_EXCHANGE] = "exchange", [AUX_EXIT_CONDITIONAL] = "conditional",
    [AUX_EXIT_INDIRECT] = "indirect", [AUX_EXIT_RETURN] = "return",
    [AUX_EXIT_FAR] = "far",
};

static void print(const struct aux_block *block)
{
    const enum aux_exit exit = block->last.exit;
    uint64_t target = block->offset + aux_block_step(block, true);
    if (exit == AUX_EXIT_EXCHANGE)
        target = aux_exchange_target(block->code->isa, target);
    printf("%x %s %s %" PRIx32 "\n", block->offset + aux_block_last(block), exits[exit],
           aux_is_plain_call(block->last.flags) ? "call" : "-",
           exit >= AUX_EXIT_DIRECT && exit <= AUX_EXIT_CONDITIONAL ? (uint32_t)target : 0);
}

static bool sweep(struct aux_code *code, struct aux_arena *arena)
{
    for (uint32_t offset = 0; offset < code->size;) {
        const struct aux_block *block = aux_code_block(code, offset, arena);
        if (!block)
            return false;
        if (block->instructions && block->last.exit != AUX_EXIT_NEXT)
            print(block);
        offset += block->instructions ? block->size : 4;
    }
    return true;
}

int main(int count, char **arguments)
{
    struct aux_bytes file;
    if (count != 3 || aux_file_map(arguments[2], &file))
        return 1;
    const enum aux_isa isa = strcmp(arguments[1], "a64") == 0   ? AUX_ISA_A64
                             : strcmp(arguments[1], "a32") == 0 ? AUX_ISA_A32
                                                                : AUX_ISA_T32;
    struct aux_code code;
    if (!aux_code_init(&code, file, file.size, isa))
        return 1;
    struct aux_arena arena = {0};
    const bool swept = sweep(&code, &arena);
    aux_arena_deinit(&arena);
    aux_code_deinit(&code);
    aux_file_unmap(file);
    return !swept;
}
