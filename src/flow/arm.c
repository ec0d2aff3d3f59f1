#include "flow/arm.h"

/*
 * An undefined word counts as an instruction: if it runs, the trace shows its exception. The one
 * that does not is all ones, which stands in for code that we lack.
 */
struct aux_insn aux_arm_classify(enum aux_isa isa, struct aux_bytes code)
{
    if (code.size < 2 || code.size < aux_arm_length(isa, code.data))
        return (struct aux_insn){.exit = AUX_EXIT_INVALID};
    const uint32_t word = aux_arm_word(isa, code.data);
    if (word == UINT32_MAX)
        return (struct aux_insn){.exit = AUX_EXIT_INVALID};
    return isa == AUX_ISA_A64   ? aux_a64_classify(word)
           : isa == AUX_ISA_A32 ? aux_a32_classify(word)
                                : aux_t32_classify(word);
}
