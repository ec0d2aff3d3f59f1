#include "decode/spe/listing.h"

#include "decode/spe/packet.h"

#include <inttypes.h>

enum {
    MOST_PADS_LISTED = 16,
    SHORTEST_VECTOR = 32, /* Bits. */
};

static void list_events(uint64_t events, struct aux_text *text)
{
    static const char *const names[64] = {
        "EXCEPTION-GEN", "RETIRED",   "L1D-ACCESS", "L1D-REFILL",       "TLB-ACCESS",
        "TLB-REFILL",    "NOT-TAKEN", "MISPRED",    "LLC-ACCESS",       "LLC-REFILL",
        "REMOTE-ACCESS", "ALIGNMENT", [16] = "TXN", "SVE-PARTIAL-PRED", "SVE-EMPTY-PRED",
    };
    aux_text_add(text, "EV");
    for (unsigned bit = 0; bit < AUX_COUNT(names); bit++)
        if (events >> bit & 1 && names[bit])
            aux_text_printf(text, " %s", names[bit]);
        else if (events >> bit & 1)
            aux_text_printf(text, " BIT%u", bit);
}

/* Each word that fits is listed. NULL stands for the length of an SVE vector. */
static const struct {
    uint8_t class, mask, value;
    const char *word;
} operation_words[] = {
    {AUX_SPE_CLASS_OTHER, 0x89, 0x08, "SVE-OTHER"},
    {AUX_SPE_CLASS_OTHER, 0x89, 0x08, NULL},
    {AUX_SPE_CLASS_OTHER, 0x8b, 0x0a, "FP"},
    {AUX_SPE_CLASS_OTHER, 0x8d, 0x0c, "PRED"},
    {AUX_SPE_CLASS_OTHER, 0x01, 0x01, "OTHER COND-SELECT"},
    {AUX_SPE_CLASS_OTHER, 0x09, 0x00, "OTHER INSN-OTHER"},
    {AUX_SPE_CLASS_OTHER, 0x89, 0x88, "OTHER INSN-OTHER"},
    {AUX_SPE_CLASS_MEMORY, 0x01, 0x00, "LD"},
    {AUX_SPE_CLASS_MEMORY, 0x01, 0x01, "ST"},
    {AUX_SPE_CLASS_MEMORY, 0xe6, 0x06, "AT"},
    {AUX_SPE_CLASS_MEMORY, 0xea, 0x0a, "EXCL"},
    {AUX_SPE_CLASS_MEMORY, 0xf2, 0x12, "AR"},
    {AUX_SPE_CLASS_MEMORY, 0xfe, 0x00, "GP-REG"},
    {AUX_SPE_CLASS_MEMORY, 0xfe, 0x04, "SIMD-FP"},
    {AUX_SPE_CLASS_MEMORY, 0xfe, 0x10, "UNSPEC-REG"},
    {AUX_SPE_CLASS_MEMORY, 0xfe, 0x14, "MTE-TAG"},
    {AUX_SPE_CLASS_MEMORY, 0xfe, 0x20, "MEMCPY"},
    {AUX_SPE_CLASS_MEMORY, 0xff, 0x25, "MEMSET"},
    {AUX_SPE_CLASS_MEMORY, 0xfe, 0x30, "NV-SYSREG"},
    {AUX_SPE_CLASS_MEMORY, 0x0a, 0x08, NULL},
    {AUX_SPE_CLASS_MEMORY, 0x0e, 0x0c, "PRED"},
    {AUX_SPE_CLASS_MEMORY, 0x8a, 0x88, "SG"},
    {AUX_SPE_CLASS_BRANCH, 0x00, 0x00, "B"},
    {AUX_SPE_CLASS_BRANCH, 0x01, 0x01, "COND"},
    {AUX_SPE_CLASS_BRANCH, 0x02, 0x02, "IND"},
    {AUX_SPE_CLASS_BRANCH, 0x04, 0x04, "GCS"},
    {AUX_SPE_CLASS_BRANCH, 0x18, 0x08, "CR-BL"},
    {AUX_SPE_CLASS_BRANCH, 0x18, 0x10, "CR-RET"},
    {AUX_SPE_CLASS_BRANCH, 0x18, 0x18, "CR-NON-BL-RET"},
};

static void list_unknown(const char *name, const struct aux_spe_packet *packet,
                         struct aux_text *text)
{
    aux_text_printf(text, "%s 0x%" PRIx64 " (%u)", name, packet->payload, packet->index);
}

static void list_operation(const struct aux_spe_packet *packet, struct aux_text *text)
{
    const char *space = "";
    for (size_t i = 0; i < AUX_COUNT(operation_words); i++) {
        if (operation_words[i].class != packet->index ||
            (packet->payload & operation_words[i].mask) != operation_words[i].value)
            continue;
        if (operation_words[i].word)
            aux_text_printf(text, "%s%s", space, operation_words[i].word);
        else
            aux_text_printf(text, " EVLEN %d", SHORTEST_VECTOR << (packet->payload >> 4 & 7));
        space = " ";
    }
    if (!*space)
        list_unknown("OP-TYPE", packet, text);
}

static void list_address(const struct aux_spe_packet *packet, struct aux_text *text)
{
    static const char *const names[] = {
        [AUX_SPE_PC] = "PC", [AUX_SPE_BRANCH_TARGET] = "TGT", [AUX_SPE_PREVIOUS_TARGET] = "PBT"};
    const uint64_t address = packet->payload & AUX_SPE_ADDRESS_MASK;
    const unsigned top = (unsigned)(packet->payload >> 56);
    if (packet->index == AUX_SPE_DATA_VIRTUAL)
        aux_text_printf(text, "VA 0x%" PRIx64, packet->payload);
    else if (packet->index == AUX_SPE_DATA_PHYSICAL)
        aux_text_printf(text, "PA 0x%" PRIx64 " ns=%u ch=%u pat=%x", address, top >> 7,
                        top >> 6 & 1, top & 0xf);
    else if (packet->index < AUX_COUNT(names))
        aux_text_printf(text, "%s 0x%" PRIx64 " el%u ns=%u", names[packet->index], address,
                        top >> 5 & 3, top >> 7);
    else
        list_unknown("ADDR", packet, text);
}

static void list_counter(const struct aux_spe_packet *packet, struct aux_text *text)
{
    static const char *const names[] = {"TOT", "ISSUE", "XLAT"};
    if (packet->index < AUX_COUNT(names))
        aux_text_printf(text, "LAT %" PRIu64 " %s", packet->payload, names[packet->index]);
    else
        aux_text_printf(text, "LAT %" PRIu64 " (%u)", packet->payload, packet->index);
}

static void list(const struct aux_spe_packet *packet, struct aux_text *text)
{
    switch (packet->type) {
    case AUX_SPE_PAD:
    case AUX_SPE_ALIGNMENT:
        aux_text_add(text, "PAD");
        break;
    case AUX_SPE_END:
        aux_text_add(text, "END");
        break;
    case AUX_SPE_TIMESTAMP:
        aux_text_printf(text, "TS %" PRIu64, packet->payload);
        break;
    case AUX_SPE_SOURCE:
        aux_text_printf(text, "DATA-SOURCE %" PRIu64, packet->payload);
        break;
    case AUX_SPE_CONTEXT:
        aux_text_printf(text, "CONTEXT 0x%" PRIx64 " el%u", packet->payload, packet->index + 1);
        break;
    case AUX_SPE_EVENTS:
        list_events(packet->payload, text);
        break;
    case AUX_SPE_OPERATION:
        list_operation(packet, text);
        break;
    case AUX_SPE_ADDRESS:
        list_address(packet, text);
        break;
    case AUX_SPE_COUNTER:
        list_counter(packet, text);
        break;
    default:
        aux_text_add(text, "Bad packet!");
    }
}

size_t aux_spe_list_packet(const struct aux_decoder *decoder, struct aux_bytes bytes,
                           uint64_t *offset, struct aux_text *text)
{
    (void)decoder;
    const struct aux_spe_packet packet = aux_spe_read_packet(bytes, *offset);
    list(&packet, text);
    size_t size = packet.size;
    while (aux_spe_is_filler(packet.type) && size < AUX_MIN(bytes.size, MOST_PADS_LISTED) &&
           !bytes.data[size])
        size++;
    *offset += size;
    return size;
}
