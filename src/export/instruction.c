#include "export/instruction.h"

#include "export/digits.h"
#include "export/fields.h"
#include "flow/x86.h"

#include <elf.h>

/* A file that is not ELF, such as a JIT's, is taken for 64-bit code. */
static bool isa_of(struct aux_bytes file, enum aux_isa *isa)
{
    const bool is_elf = file.size >= sizeof(Elf32_Ehdr) && memcmp(file.data, ELFMAG, SELFMAG) == 0;
    const uint64_t machine =
        is_elf ? aux_load_le(file.data + offsetof(Elf32_Ehdr, e_machine), 2) : EM_X86_64;
    *isa = machine == EM_386 ? AUX_ISA_X86_32 : AUX_ISA_X86_64;
    return machine == EM_386 || machine == EM_X86_64;
}

struct aux_instruction aux_instruction_at(const struct aux_view *view, uint64_t ip)
{
    struct aux_instruction instruction = {.ip = ip};
    const struct aux_mapping *mapping = ip ? aux_view_find(view, ip) : NULL;
    const struct aux_binary_file *file = mapping ? aux_binary_file(mapping->region->binary) : NULL;
    const uint64_t offset = mapping ? ip - mapping->start + mapping->region->file_offset : 0;
    if (!file || offset >= file->bytes.size || !isa_of(file->bytes, &instruction.isa))
        return instruction;
    instruction.bytes = (struct aux_bytes){file->bytes.data + offset, file->bytes.size - offset};
    instruction.bytes.size = aux_x86_classify(instruction.isa, instruction.bytes).length;
    return instruction;
}

void aux_text_instruction_bytes(struct aux_text *text, struct aux_instruction instruction)
{
    char *out = aux_text_room(text, 3 * instruction.bytes.size);
    if (!out || !instruction.bytes.size)
        return;
    for (size_t i = 0; i < instruction.bytes.size; i++) {
        out = aux_put_byte(out, instruction.bytes.data[i]);
        *out++ = ' ';
    }
    text->count += 3 * instruction.bytes.size - 1;
}

/* AT&T syntax marks the operand of an indirect branch, which Zydis leaves out. */
static void mark_indirect(char *line, size_t size)
{
    char *operand = strrchr(line, ' ');
    if (!operand || strchr(line, '*') || strlen(line) + 1 >= size)
        return;
    memmove(operand + 1, operand, strlen(operand) + 1);
    operand[1] = '*';
}

static bool disassemble(struct aux_instruction instruction, char *out, size_t size)
{
    ZydisDecoder decoder;
    aux_x86_decoder_init(&decoder, instruction.isa);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction.bytes.data,
                                             instruction.bytes.size, &decoded, operands)))
        return false;

    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } plain_numbers[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
    };
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    for (size_t i = 0; i < AUX_COUNT(plain_numbers); i++)
        ZydisFormatterSetProperty(&formatter, plain_numbers[i].property, plain_numbers[i].value);
    if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                      decoded.operand_count_visible, out, size,
                                                      instruction.ip, NULL)))
        return false;
    const bool transfers =
        decoded.mnemonic == ZYDIS_MNEMONIC_CALL || decoded.mnemonic == ZYDIS_MNEMONIC_JMP;
    if (transfers && (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER ||
                      operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY))
        mark_indirect(out, size);
    return true;
}

void aux_text_disassembly(struct aux_text *text, struct aux_instruction instruction)
{
    char line[256];
    if (disassemble(instruction, line, sizeof line))
        aux_text_add(text, line);
    else
        aux_text_instruction_bytes(text, instruction);
}

void aux_text_instruction_columns(struct aux_text *text, unsigned fields,
                                  struct aux_instruction instruction)
{
    if (fields & AUX_FIELD_INSNLEN) {
        char digits[2];
        aux_text_add(text, " ilen: ");
        aux_text_append(text, digits,
                        (size_t)(aux_put_decimal(digits, instruction.bytes.size, 1) - digits));
    }
    if (fields & AUX_FIELD_INSN && instruction.bytes.size) {
        aux_text_add(text, " insn: ");
        aux_text_instruction_bytes(text, instruction);
    }
    if (fields & AUX_FIELD_DISASM && instruction.bytes.size) {
        aux_text_add(text, "\t\t");
        aux_text_disassembly(text, instruction);
    }
}
