#include "flow/x86_newer.h"

enum {
    ESCAPE = 0x0f,
    REX = 0x40,
    REX_W = 0x08,
    EVEX = 0x62,
    VEX3 = 0xc4,
    VEX2 = 0xc5,
    REX2 = 0xd5,
    REX2_MAP_0F = 0x80,
};

/* As VEX and EVEX number them. */
enum opcode_map {
    MAP_0F = 1,
    MAP_0F38 = 2,
    MAP_0F3A = 3,
    MAP_APX = 4, /* The legacy integer instructions, promoted. */
    MAP_MSR = 7,
};

static size_t prefix_count(const uint8_t *bytes)
{
    return strspn((const char *)bytes, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3");
}

size_t aux_x86_eret_length(const uint8_t bytes[AUX_X86_PADDED_SIZE])
{
    const size_t prefixes = prefix_count(bytes);
    const bool repeat = memchr(bytes, 0xf2, prefixes) || memchr(bytes, 0xf3, prefixes);
    return repeat && memcmp(bytes + prefixes, "\x0f\x01\xca", 3) == 0 ? prefixes + 3 : 0;
}

size_t aux_x86_jmpabs_length(const uint8_t bytes[AUX_X86_PADDED_SIZE])
{
    const size_t prefixes = prefix_count(bytes);
    const uint8_t *rex2 = bytes + prefixes;
    return rex2[0] == REX2 && !(rex2[1] & (REX2_MAP_0F | REX_W)) && rex2[2] == 0xa1
               ? prefixes + 3 + sizeof(uint64_t)
               : 0;
}

bool aux_x86_lower_rex2(uint8_t bytes[AUX_X86_PADDED_SIZE], size_t *saved)
{
    uint8_t *rex2 = bytes + prefix_count(bytes);
    if (rex2[0] != REX2)
        return false;
    const uint8_t payload = rex2[1];
    rex2[0] = REX | (payload & 0x0f);
    *saved = payload & REX2_MAP_0F ? 0 : 1;
    if (*saved)
        memmove(rex2 + 1, rex2 + 2, AUX_X86_MAX_LENGTH);
    else
        rex2[1] = ESCAPE;
    return true;
}

/* The ModRM byte, with the SIB byte and the displacement that it asks for. */
static size_t operand_length(const uint8_t *modrm, bool address16)
{
    const unsigned mod = modrm[0] >> 6;
    const unsigned rm = modrm[0] & 7;
    if (mod == 3)
        return 1;
    if (address16)
        return 1 + (mod == 0 && rm == 6 ? 2 : mod);
    const bool sib = rm == 4;
    const bool no_base = mod == 0 && (sib ? modrm[1] & 7 : rm) == 5;
    return 1U + sib + (no_base || mod == 2 ? 4 : mod);
}

static size_t apx_immediate_length(const uint8_t *opcode, size_t full)
{
    const bool is_test = (opcode[1] >> 3 & 7) < 2;
    switch (opcode[0]) {
    case 0x24: /* SHLD */
    case 0x2c: /* SHRD */
    case 0x6b: /* IMUL */
    case 0x80: /* Group 1 */
    case 0x83:
    case 0xc0: /* Shifts */
    case 0xc1:
        return 1;
    case 0x69: /* IMUL */
    case 0x81: /* Group 1 */
        return full;
    case 0xf6: /* Group 3 */
        return is_test ? 1 : 0;
    case 0xf7:
        return is_test ? full : 0;
    default:
        return 0;
    }
}

/* `full` is the length of a full-sized immediate. */
static size_t immediate_length(enum opcode_map map, const uint8_t *opcode, size_t full)
{
    switch (map) {
    case MAP_0F:
        return opcode[0] && strchr("\x70\x71\x72\x73\xc2\xc4\xc5\xc6", opcode[0]) ? 1 : 0;
    case MAP_0F3A:
        return 1;
    case MAP_APX:
        return apx_immediate_length(opcode, full);
    case MAP_MSR:
        return 4;
    default:
        return 0;
    }
}

size_t aux_x86_length_by_shape(enum aux_isa isa, const uint8_t bytes[AUX_X86_PADDED_SIZE])
{
    const size_t prefixes = prefix_count(bytes);
    const uint8_t *start = bytes + prefixes;
    if (isa == AUX_ISA_X86_64 && (start[0] & 0xf0) == REX)
        start++;
    /* Outside 64-bit code these prefixes are also BOUND, LES and LDS, which take no register. */
    const bool vector = isa == AUX_ISA_X86_64 || start[1] >= 0xc0;

    enum opcode_map map = MAP_0F;
    const uint8_t *opcode;
    size_t full = 4;
    if (vector && start[0] == EVEX) {
        map = start[1] & 7;
        opcode = start + 4;
        if ((start[2] & 0x83) == 0x01) /* W is 0, and pp stands for the prefix 66. */
            full = 2;
    } else if (vector && start[0] == VEX3) {
        map = start[1] & 0x1f;
        opcode = start + 3;
    } else if (vector && start[0] == VEX2) {
        opcode = start + 2;
    } else if (start[0] == ESCAPE && (start[1] == 0x38 || start[1] == 0x3a)) {
        map = start[1] == 0x38 ? MAP_0F38 : MAP_0F3A;
        opcode = start + 2;
    } else if (start[0] == ESCAPE && (start[1] <= 1 || start[1] == 0xae || start[1] == 0xc7)) {
        opcode = start + 1; /* The groups that new system instructions go into. */
    } else {
        return 0;
    }
    if (map < MAP_0F || map > MAP_MSR)
        return 0;

    const bool resized = memchr(bytes, 0x67, prefixes);
    const bool address16 = isa == (resized ? AUX_ISA_X86_32 : AUX_ISA_X86_16);
    return (size_t)(opcode + 1 - bytes) + operand_length(opcode + 1, address16) +
           immediate_length(map, opcode, full);
}
