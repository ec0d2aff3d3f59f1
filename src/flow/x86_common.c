#include "flow/x86_common.h"

#include "flow/x86_newer.h"

enum {
    OPERAND_SIZE = 0x66,
    ESCAPE = 0x0f,
    REX = 0x40,
    REX_W = 0x08,
};

/*
 * SDM volume 2, "Opcode Map", a row to a line. What follows each opcode:
 *
 *   -  nothing          m  ModRM              j  a conditional jump by a byte    J  by four
 *   b  a byte           B  ModRM and a byte   k  a jump by a byte                K  by four
 *   z  two or four      Z  ModRM and those    c  a call                          r  a return
 *   v  up to eight      l  ModRM, of memory   p  ModRM, with no prefix but 66
 *   g  a group, which goes by ModRM           +  it is a prefix                  .  not known here
 */
static const char one_byte[] = "mmmmbz..mmmmbz.."
                               "mmmmbz..mmmmbz.."
                               "mmmmbz..mmmmbz+."
                               "mmmmbz..mmmmbz+."
                               "................"
                               "----------------"
                               "...m+++.zZbB...."
                               "jjjjjjjjjjjjjjjj"
                               "BZ.Bmmmmmmmm.l.."
                               "----------......"
                               "....----bz------"
                               "bbbbbbbbvvvvvvvv"
                               "BB.r..gg.-......"
                               "mmmm............"
                               "........cK.k...."
                               "..++..gg.......g";
static const char two_byte[] = "................"
                               "mm..pp........mm"
                               "........ppm.mmpp"
                               "................"
                               "mmmmmmmmmmmmmmmm"
                               ".m..ppppmmm.mmmm"
                               "pppppppppppp..pp"
                               "....ppp.......pp"
                               "JJJJJJJJJJJJJJJJ"
                               "mmmmmmmmmmmmmmmm"
                               "...m.......m...m"
                               "...m..mm...mmmmm"
                               "........--------"
                               "....p.....pp...p"
                               "...........p...p"
                               "........pppppppp";

/* The ModRM byte, with the SIB byte and the displacement that it asks for. No branches. */
static unsigned operand_length(const uint8_t *modrm)
{
    static const uint8_t displacements[] = {0, 1, 4, 0};
    const unsigned mod = modrm[0] >> 6;
    const unsigned sib = (mod != 3) & ((modrm[0] & 7) == 4);
    const unsigned no_base = (mod == 0) & ((modrm[sib] & 7) == 5);
    return 1 + sib + displacements[mod] + 4 * no_base;
}

/* What a member of a group is like. 'i' and 'I' are an indirect jump and an indirect call. */
static char group_form(uint8_t opcode, uint8_t modrm)
{
    const char *forms = opcode == 0xff   ? "mmI.i.m."
                        : opcode == 0xf7 ? "Z.mmmmmm"
                        : opcode == 0xf6 ? "B.mmmmmm"
                        : opcode == 0xc7 ? "Z......."
                                         : "B.......";
    return forms[modrm >> 3 & 7];
}

static struct aux_insn plain(unsigned length)
{
    return (struct aux_insn){.length = (uint8_t)length, .exit = AUX_EXIT_NEXT};
}

/* `rest` follows the `head` bytes of its prefixes and opcode. */
static struct aux_insn branch(char form, unsigned head, const uint8_t *rest)
{
    const bool is_short = form == 'j' || form == 'k';
    struct aux_insn insn = {
        .displacement = is_short ? (int8_t)rest[0] : (int32_t)aux_load_le(rest, 4),
        .flags = AUX_FLAG_BRANCH | (form == 'c' || form == 'I' ? AUX_FLAG_CALL : 0),
        .length = (uint8_t)(head + (is_short ? 1 : 4)),
        .exit = AUX_EXIT_DIRECT,
    };
    if (form == 'j' || form == 'J') {
        insn.flags |= AUX_FLAG_CONDITIONAL;
        insn.exit = AUX_EXIT_CONDITIONAL;
    } else if (form == 'i' || form == 'I') {
        insn = (struct aux_insn){0, insn.flags, (uint8_t)(head + operand_length(rest)),
                                 AUX_EXIT_INDIRECT};
    } else if (form == 'r') {
        insn = (struct aux_insn){0, insn.flags | AUX_FLAG_RETURN, (uint8_t)head, AUX_EXIT_RETURN};
    }
    return insn;
}

struct aux_insn aux_x86_classify_common(struct aux_bytes code)
{
    if (code.size < AUX_X86_MAX_LENGTH)
        return plain(0);
    const uint8_t *at = code.data;
    const uint8_t prefix = one_byte[*at] == '+' ? *at++ : 0;
    const unsigned has_rex = (*at & 0xf0) == REX;
    const unsigned wide = has_rex & ((*at & REX_W) != 0);
    at += has_rex;
    const unsigned escaped = *at == ESCAPE;
    at += escaped;
    const uint8_t opcode = *at++;
    char form = (escaped ? two_byte : one_byte)[opcode];
    if (form == 'g')
        form = group_form(opcode, *at);

    const unsigned head = (unsigned)(at - code.data);
    const unsigned with_operand = head + operand_length(at);
    const unsigned full = prefix == OPERAND_SIZE && !wide ? 2 : 4;
    switch (form) {
    case '-':
        return plain(head);
    case 'b':
        return plain(head + 1);
    case 'z':
        return plain(head + full);
    case 'v':
        return plain(head + (wide ? 8 : full));
    case 'm':
        return plain(with_operand);
    case 'B':
        return plain(with_operand + 1);
    case 'Z':
        return plain(with_operand + full);
    case 'l':
        return plain(*at >> 6 != 3 ? with_operand : 0);
    case 'p':
        return plain(!prefix || prefix == OPERAND_SIZE ? with_operand : 0);
    case '.':
    case '+':
        return plain(0);
    default:
        return prefix == OPERAND_SIZE ? plain(0) : branch(form, head, at);
    }
}
