#include "flow/arm.h"

/* Any word is an instruction: one that is undefined raises an exception, which the trace shows. */
struct aux_insn aux_arm_classify(enum aux_isa isa, struct aux_bytes code)
{
    if (code.size < 2 || code.size < aux_arm_length(isa, code.data))
        return (struct aux_insn){.exit = AUX_EXIT_INVALID};
    const uint32_t word = aux_arm_word(isa, code.data);
    return isa == AUX_ISA_A64   ? aux_a64_classify(word)
           : isa == AUX_ISA_A32 ? aux_a32_classify(word)
                                : aux_t32_classify(word);
}
