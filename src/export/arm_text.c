#include "export/arm_text.h"

#include "base/library.h"
#include "flow/arm.h"

#include <capstone.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    IT_AND_ITS_BLOCK = 5 /* Instructions, at most. */
};

struct aux_capstone {
    void *library; /* NULL if it is not installed. */
    __typeof__(cs_disasm) *disasm;
    __typeof__(cs_errno) *last_error;
    __typeof__(cs_free) *free;
    csh handles[AUX_ISA_COUNT]; /* 0 where there is none. */
};

/* False when memory runs out. A Capstone that is missing, or lacks Arm, is no failure. */
static bool load(struct aux_capstone *capstone)
{
    static const struct {
        enum aux_isa isa;
        cs_arch arch;
        cs_mode mode;
    } kinds[] = {
        {AUX_ISA_A64, CS_ARCH_ARM64, CS_MODE_ARM},
        {AUX_ISA_A32, CS_ARCH_ARM, CS_MODE_ARM | CS_MODE_V8},
        {AUX_ISA_T32, CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_V8},
    };
    capstone->library = aux_library_open("libcapstone", CS_API_MAJOR);
    if (!capstone->library)
        return errno != ENOMEM;
    capstone->disasm = AUX_LOOK_UP(capstone->library, cs_disasm);
    capstone->last_error = AUX_LOOK_UP(capstone->library, cs_errno);
    capstone->free = AUX_LOOK_UP(capstone->library, cs_free);
    __typeof__(cs_open) *open = AUX_LOOK_UP(capstone->library, cs_open);
    for (size_t i = 0; i < AUX_COUNT(kinds); i++)
        if (open(kinds[i].arch, kinds[i].mode, &capstone->handles[kinds[i].isa]) == CS_ERR_MEM)
            return false;
    return true;
}

void aux_arm_text_deinit(struct aux_arm_text *arm)
{
    struct aux_capstone *capstone = arm->capstone;
    if (capstone && capstone->library) {
        for (size_t i = 0; i < AUX_ISA_COUNT; i++)
            if (capstone->handles[i])
                AUX_LOOK_UP(capstone->library, cs_close)(&capstone->handles[i]);
        dlclose(capstone->library);
    }
    free(capstone);
}

/*
 * Appends the last instruction of `code`, which is at `ip`. Unlike cs_disasm_iter(), cs_disasm()
 * forgets the last call's IT block, so the text does not depend on what a worker printed before.
 */
static bool disassemble(struct aux_text *text, const struct aux_capstone *capstone,
                        enum aux_isa isa, uint64_t ip, struct aux_bytes code, unsigned lead)
{
    if (!capstone->disasm || !capstone->handles[isa])
        return false;
    cs_insn *list;
    const size_t count =
        capstone->disasm(capstone->handles[isa], code.data - lead, code.size + lead, ip - lead,
                         lead ? IT_AND_ITS_BLOCK : 1, &list);
    if (!count) {
        text->failed |= capstone->last_error(capstone->handles[isa]) == CS_ERR_MEM;
        return false;
    }
    const cs_insn *last = &list[count - 1];
    const bool found = last->address == ip && last->size == code.size;
    if (found) {
        aux_text_add(text, last->mnemonic);
        aux_text_add(text, last->op_str[0] ? " " : "");
        aux_text_add(text, last->op_str);
    }
    capstone->free(list, count);
    return found;
}

void aux_text_arm(struct aux_text *text, struct aux_arm_text *arm, enum aux_isa isa, uint64_t ip,
                  struct aux_bytes code, unsigned lead)
{
    if (!arm->capstone) {
        arm->capstone = calloc(1, sizeof *arm->capstone);
        text->failed |= !arm->capstone || !load(arm->capstone);
    }
    if (!text->failed && !disassemble(text, arm->capstone, isa, ip, code, lead))
        aux_text_printf(text, ".inst 0x%0*" PRIx32, 2 * (int)code.size,
                        aux_arm_word(isa, code.data));
}
