#include "export/instruction.h"

#include "export/digits.h"
#include "export/fields.h"
#include "flow/arm.h"
#include "flow/binary_isa.h"
#include "flow/x86.h"

/* A bare trace names no machine. On 32-bit Arm, the machine does not settle the instruction set. */
struct aux_disassembler aux_disassembler_for(const char *arch)
{
    const bool is_a64 = arch && (strcmp(arch, "aarch64") == 0 || strcmp(arch, "arm64") == 0);
    const bool is_x86 = !arch || strstr(arch, "86");
    return (struct aux_disassembler){.native = is_a64   ? AUX_ISA_A64
                                               : is_x86 ? AUX_ISA_X86_64
                                                        : AUX_ISA_COUNT};
}

void aux_disassembler_deinit(struct aux_disassembler *disassembler)
{
    aux_arm_text_deinit(&disassembler->arm);
}

static unsigned lead_of(const uint8_t *code, unsigned goal)
{
    unsigned it = 0, guarded = 0;
    for (unsigned at = 0; at < goal; at += aux_arm_length(AUX_ISA_T32, code + at)) {
        if (guarded) {
            guarded--;
        } else {
            guarded = aux_t32_it_count((uint16_t)aux_load_le(code + at, 2));
            it = at;
        }
    }
    return guarded ? goal - it : 0;
}

struct aux_instruction aux_instruction_in(const struct aux_block *block, unsigned at, uint64_t ip)
{
    const uint8_t *code = block->code->bytes.data + block->offset;
    const enum aux_isa isa = block->code->isa;
    return (struct aux_instruction){
        ip,
        isa,
        {code + at, at < block->size ? aux_block_insn_length(block, at) : 0},
        isa == AUX_ISA_T32 ? lead_of(code, at) : 0};
}

struct aux_instruction aux_instruction_at(const struct aux_disassembler *disassembler,
                                          const struct aux_view *view, uint64_t ip)
{
    const struct aux_instruction none = {.ip = ip};
    const struct aux_mapping *mapping = ip ? aux_view_find(view, ip) : NULL;
    const struct aux_binary_file *file = mapping ? aux_binary_file(mapping->region->binary) : NULL;
    if (!file)
        return none;
    const uint64_t offset = ip - mapping->start + mapping->region->file_offset;
    const struct aux_bytes code = aux_file_bytes_at(file, offset);
    const enum aux_isa isa = aux_binary_isa(mapping->region->binary, offset, disassembler->native);
    if (!code.size || isa == AUX_ISA_COUNT)
        return none;
    return (struct aux_instruction){
        .ip = ip, .isa = isa, .bytes = {code.data, aux_classify(isa, code).length}};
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

void aux_text_disassembly(struct aux_text *text, struct aux_disassembler *disassembler,
                          struct aux_instruction instruction)
{
    char line[256];
    if (aux_isa_is_arm(instruction.isa))
        aux_text_arm(text, &disassembler->arm, instruction.isa, instruction.ip, instruction.bytes,
                     instruction.lead);
    else if (disassemble(instruction, line, sizeof line))
        aux_text_add(text, line);
    else
        aux_text_instruction_bytes(text, instruction);
}

void aux_text_instruction_columns(struct aux_text *text, struct aux_disassembler *disassembler,
                                  uint64_t fields, struct aux_instruction instruction)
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
        aux_text_disassembly(text, disassembler, instruction);
    }
}
