#include "flow/binary_isa.h"

#include <elf.h>

enum aux_isa aux_binary_isa(struct aux_binary *binary, uint64_t offset, enum aux_isa native)
{
    const struct aux_binary_file *found = aux_binary_file(binary);
    const struct aux_bytes file = found ? found->bytes : (struct aux_bytes){0};
    if (file.size < sizeof(Elf32_Ehdr) || memcmp(file.data, ELFMAG, SELFMAG) != 0)
        return native;
    switch (aux_load_le(file.data + offsetof(Elf32_Ehdr, e_machine), 2)) {
    case EM_X86_64:
        return AUX_ISA_X86_64;
    case EM_386:
        return AUX_ISA_X86_32;
    case EM_AARCH64:
        return AUX_ISA_A64;
    case EM_ARM:
        return aux_binary_is_thumb(binary, offset) ? AUX_ISA_T32 : AUX_ISA_A32;
    default:
        return AUX_ISA_COUNT;
    }
}
