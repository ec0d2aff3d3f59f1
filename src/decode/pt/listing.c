#include "decode/pt/listing.h"

#include "decode/pt/config.h"

#include <inttypes.h>

enum {
    LINE_BYTES = 8, /* PADs share the line of the packet before them, up to this many bytes. */
    MAX_FIELDS = 4,
    WHOLE = 64,
};

/* Some bits of a payload, and the text before them. A text that ends in "0x" asks for hex. */
struct field {
    const char *label;
    uint8_t shift, bits;
};

static const struct {
    const char *name;
    struct field fields[MAX_FIELDS];
    bool shows_ip_bit;
} layouts[AUX_PT_TYPE_COUNT] = {
    [AUX_PT_BAD] = {.name = "Bad packet!"},
    [AUX_PT_END] = {.name = "Bad packet!"},
    [AUX_PT_SPOILT] = {.name = "Spoilt by an erratum"},
    [AUX_PT_TNT] = {.name = "TNT"},
    [AUX_PT_TIP] = {.name = "TIP"},
    [AUX_PT_TIP_PGE] = {.name = "TIP.PGE"},
    [AUX_PT_TIP_PGD] = {.name = "TIP.PGD"},
    [AUX_PT_FUP] = {.name = "FUP"},
    [AUX_PT_PSB] = {.name = "PSB"},
    [AUX_PT_PSBEND] = {.name = "PSBEND"},
    [AUX_PT_OVF] = {.name = "OVF"},
    [AUX_PT_TRACESTOP] = {.name = "TraceSTOP"},
    [AUX_PT_BBP] = {.name = "BBP"},
    [AUX_PT_BIP] = {.name = "BIP"},
    [AUX_PT_CFE] = {.name = "CFE"},
    [AUX_PT_EVD] = {.name = "EVD"},
    [AUX_PT_PIP] = {.name = "PIP"},
    [AUX_PT_MODE_EXEC] = {"MODE.Exec", {{"IF:", 2, 1}}, false},
    [AUX_PT_MODE_TSX] = {"MODE.TSX", {{"TXAbort:", 1, 1}, {"InTX:", 0, 1}}, false},
    [AUX_PT_VMCS] = {"VMCS", {{"0x", 0, WHOLE}}, false},
    [AUX_PT_MNT] = {"MNT", {{"0x", 0, WHOLE}}, false},
    [AUX_PT_TSC] = {"TSC", {{"0x", 0, WHOLE}}, false},
    [AUX_PT_MTC] = {"MTC", {{"0x", 0, WHOLE}}, false},
    [AUX_PT_CYC] = {"CYC", {{"0x", 0, WHOLE}}, false},
    [AUX_PT_CBR] = {"CBR", {{"0x", 0, WHOLE}}, false},
    [AUX_PT_TMA] = {"TMA", {{"CTC 0x", 0, 16}, {"FC 0x", 24, 9}}, false},
    [AUX_PT_PTW] = {"PTWRITE", {{"0x", 0, WHOLE}}, true},
    [AUX_PT_EXSTOP] = {.name = "EXSTOP", .shows_ip_bit = true},
    [AUX_PT_BEP] = {.name = "BEP", .shows_ip_bit = true},
    [AUX_PT_TRIG] = {"TRIG", {{"TRBV 0x", 8, 8}, {"Mult:", 5, 1}, {"ICNT:", 16, 16}}, true},
    [AUX_PT_MWAIT] = {"MWAIT",
                      {{"0x", 0, WHOLE}, {"Hints 0x", 0, 8}, {"Extensions 0x", 32, 2}},
                      false},
    [AUX_PT_PWRE] = {"PWRE",
                     {{"0x", 0, WHOLE}, {"HW:", 7, 1}, {"CState:", 12, 4}, {"Sub-CState:", 8, 4}},
                     false},
    [AUX_PT_PWRX] = {"PWRX",
                     {{"0x", 0, WHOLE},
                      {"Last CState:", 4, 4},
                      {"Deepest CState:", 0, 4},
                      {"Wake Reason 0x", 8, 4}},
                     false},
};

static void list_fields(const struct field *fields, uint64_t payload, struct aux_text *text)
{
    for (const struct field *field = fields; field < fields + MAX_FIELDS && field->label; field++) {
        const uint64_t value = payload >> field->shift & UINT64_MAX >> (WHOLE - field->bits);
        const bool hex = field->label[strlen(field->label) - 1] == 'x';
        aux_text_printf(text, hex ? " %s%" PRIx64 : " %s%" PRIu64, field->label, value);
    }
}

static void list_tnt(const struct aux_pt_packet *packet, struct aux_text *text)
{
    aux_text_add(text, " ");
    for (unsigned left = packet->count; left > 0; left--)
        aux_text_add(text, packet->payload >> (left - 1) & 1 ? "T" : "N");
    aux_text_printf(text, " (%u)", packet->count);
}

/* What `layouts` cannot express. */
static void list_particulars(const struct aux_pt_packet *packet, struct aux_text *text)
{
    const uint64_t payload = packet->payload;
    switch (packet->type) {
    case AUX_PT_TNT:
        list_tnt(packet, text);
        break;
    case AUX_PT_TIP:
    case AUX_PT_TIP_PGE:
    case AUX_PT_TIP_PGD:
    case AUX_PT_FUP:
        if (packet->count)
            aux_text_printf(text, " 0x%" PRIx64, aux_load_le(packet->start + 1, packet->count));
        else
            aux_text_add(text, " no ip");
        break;
    case AUX_PT_MODE_EXEC:
        aux_text_printf(text, " %d",
                        payload & AUX_PT_EXEC_64   ? 64
                        : payload & AUX_PT_EXEC_32 ? 32
                                                   : 16);
        break;
    case AUX_PT_PIP:
        aux_text_printf(text, " 0x%" PRIx64 " (NR=%" PRIu64 ")", payload >> 1, payload & 1);
        break;
    case AUX_PT_BBP:
        aux_text_printf(text, " SZ %d-byte Type 0x%" PRIx64, payload & 0x80 ? 4 : 8,
                        payload & 0x1f);
        break;
    case AUX_PT_BIP:
        aux_text_printf(text, " ID 0x%02x Value 0x%" PRIx64, packet->count, payload);
        break;
    case AUX_PT_CFE:
        aux_text_printf(text, " IP:%d Type 0x%02" PRIx64 " Vector 0x%" PRIx64, packet->fup_follows,
                        payload & 0x1f, payload >> 8);
        break;
    case AUX_PT_EVD:
        aux_text_printf(text, " Type 0x%02x Payload 0x%" PRIx64, packet->count, payload);
        break;
    default:
        break;
    }
}

size_t aux_pt_list_packet(const struct aux_decoder *decoder, struct aux_bytes bytes,
                          uint64_t *state, struct aux_text *text)
{
    size_t size = 1;
    if (bytes.data[0] == 0) {
        aux_text_add(text, "PAD");
    } else {
        struct aux_pt_reader reader = {.at = bytes.data,
                                       .end = bytes.data + bytes.size,
                                       .errata = aux_pt_config_of(decoder)->errata,
                                       .item_size = (uint8_t)*state};
        struct aux_pt_packet packet;
        aux_pt_read_any(&reader, &packet);
        *state = reader.item_size;
        aux_text_add(text, layouts[packet.type].name);
        if (packet.type == AUX_PT_BAD || packet.type == AUX_PT_END)
            return 1;
        list_fields(layouts[packet.type].fields, packet.payload, text);
        list_particulars(&packet, text);
        if (layouts[packet.type].shows_ip_bit)
            aux_text_printf(text, " IP:%d", packet.fup_follows);
        size = (size_t)(reader.at - bytes.data);
    }
    while (size < AUX_MIN(bytes.size, LINE_BYTES) && bytes.data[size] == 0)
        size++;
    return size;
}
