#include "decode/etm/etm.h"
#include "decode/etm/packet.h"

#include <inttypes.h>

struct listing_state {
    struct aux_etm_history history;
    bool synced;
};

_Static_assert(sizeof(struct listing_state) <= AUX_LISTING_WORDS * sizeof(uint64_t),
               "a listing's words hold its state");

static const char *const packet_names[AUX_ETM_END] = {
    [AUX_ETM_ATOMS] = "ATOM",
    [AUX_ETM_EXCEPTION] = "EXCEPTION",
    [AUX_ETM_SOURCE_ADDRESS] = "SOURCE_ADDRESS",
    [AUX_ETM_Q] = "Q",
    [AUX_ETM_TRANSACTION_START] = "TRANSACTION_START",
    [AUX_ETM_TRANSACTION_COMMIT] = "TRANSACTION_COMMIT",
    [AUX_ETM_TRANSACTION_FAILURE] = "TRANSACTION_FAILURE",
    [AUX_ETM_ADDRESS] = "ADDRESS",
    [AUX_ETM_CONTEXT] = "CONTEXT",
    [AUX_ETM_TRACE_ON] = "TRACE_ON",
    [AUX_ETM_EXCEPTION_RETURN] = "EXCEPTION_RETURN",
    [AUX_ETM_TRACE_INFO] = "TRACE_INFO",
    [AUX_ETM_TIMESTAMP] = "TIMESTAMP",
    [AUX_ETM_CYCLE_COUNT] = "CYCLE_COUNT",
    [AUX_ETM_INSTRUMENTATION] = "INSTRUMENTATION",
    [AUX_ETM_DISCARD] = "DISCARD",
    [AUX_ETM_OVERFLOW] = "OVERFLOW",
    [AUX_ETM_COMMIT] = "COMMIT",
    [AUX_ETM_CANCEL] = "CANCEL",
    [AUX_ETM_MISPREDICT] = "MISPREDICT",
    [AUX_ETM_TIMESTAMP_MARKER] = "TIMESTAMP_MARKER",
    [AUX_ETM_EVENT] = "EVENT",
    [AUX_ETM_ASYNC] = "ASYNC",
    [AUX_ETM_IGNORE] = "IGNORE",
    [AUX_ETM_PADDING] = "PAD",
    [AUX_ETM_BAD] = "Bad packet!",
    [AUX_ETM_CUT] = "Packet cut short",
};

static void add_exception(struct aux_text *text, const struct aux_etm_packet *packet)
{
    static const char *const names[] = {
        [AUX_ETM_RESET] = "reset",
        [AUX_ETM_DEBUG_HALT] = "debug halt",
        [AUX_ETM_CALL] = "call",
        [AUX_ETM_TRAP] = "trap",
        [AUX_ETM_SYSTEM_ERROR] = "system error",
        [AUX_ETM_INSTRUCTION_DEBUG] = "instruction debug",
        [AUX_ETM_DATA_DEBUG] = "data debug",
        [AUX_ETM_ALIGNMENT] = "alignment",
        [AUX_ETM_INSTRUCTION_FAULT] = "instruction fault",
        [AUX_ETM_DATA_FAULT] = "data fault",
        [AUX_ETM_IRQ] = "IRQ",
        [AUX_ETM_FIQ] = "FIQ",
    };
    aux_text_printf(text, " %u", packet->exception);
    if (packet->exception < AUX_COUNT(names) && names[packet->exception])
        aux_text_printf(text, " (%s)", names[packet->exception]);
    if (packet->at_target)
        aux_text_add(text, " at target");
}

static void add_context(struct aux_text *text, const struct aux_etm_context *context)
{
    static const char *const states[2][2] = {{"secure", "non-secure"}, {"root", "realm"}};
    aux_text_printf(text, " EL%u %s AArch%s", context->info & AUX_ETM_LEVEL,
                    states[!!(context->info & AUX_ETM_NSE)][!!(context->info & AUX_ETM_NON_SECURE)],
                    context->info & AUX_ETM_AARCH64 ? "64" : "32");
    if (context->info & AUX_ETM_HAS_VMID)
        aux_text_printf(text, " vmid %#" PRIx32, context->vmid);
    if (context->info & AUX_ETM_HAS_CONTEXT_ID)
        aux_text_printf(text, " id %#" PRIx32, context->id);
}

static void add_cycle_count(struct aux_text *text, const struct aux_etm_packet *packet)
{
    if (packet->value)
        aux_text_printf(text, " %" PRIu64, packet->value);
    else
        aux_text_add(text, " unknown");
    if (packet->count)
        aux_text_printf(text, " commit %" PRIu32, packet->count);
}

static void add_own_fields(struct aux_text *text, const struct aux_etm_packet *packet,
                           const struct aux_etm_history *history)
{
    switch (packet->type) {
    case AUX_ETM_EXCEPTION:
        add_exception(text, packet);
        break;
    case AUX_ETM_Q:
        if (packet->has_count)
            aux_text_printf(text, " %" PRIu32, packet->count);
        break;
    case AUX_ETM_TRACE_INFO:
        aux_text_printf(text, " depth %" PRIu32 " threshold %" PRIu32 "%s", packet->count,
                        history->cycle_threshold, packet->in_transaction ? " in transaction" : "");
        break;
    case AUX_ETM_TIMESTAMP:
        aux_text_printf(text, " 0x%" PRIx64, packet->value);
        if (packet->has_count)
            aux_text_printf(text, " cycles %" PRIu32, packet->count);
        break;
    case AUX_ETM_CYCLE_COUNT:
        add_cycle_count(text, packet);
        break;
    case AUX_ETM_INSTRUMENTATION:
        aux_text_printf(text, " EL%u 0x%" PRIx64, packet->level, packet->value);
        break;
    case AUX_ETM_EVENT:
        aux_text_printf(text, " 0x%" PRIx64, packet->value);
        break;
    case AUX_ETM_COMMIT:
    case AUX_ETM_CANCEL:
        aux_text_printf(text, " %" PRIu32 "%s", packet->count,
                        packet->mispredicts ? " mispredict" : "");
        break;
    default:
        break;
    }
}

static void add_packet(struct aux_text *text, const struct aux_etm_packet *packet,
                       const struct aux_etm_history *history)
{
    aux_text_add(text, packet_names[packet->type]);
    add_own_fields(text, packet, history);
    if (packet->atoms.count)
        aux_text_add(text, packet->type == AUX_ETM_ATOMS ? " " : " after ");
    for (unsigned i = 0; i < packet->atoms.count; i++)
        aux_text_add(text, packet->atoms.bits >> i & 1 ? "E" : "N");
    if (packet->has_address)
        aux_text_printf(text, " 0x%" PRIx64 "%s", packet->address & ~(uint64_t)AUX_ETM_THUMB,
                        packet->address & AUX_ETM_THUMB ? " T32" : "");
    if (packet->has_context)
        add_context(text, &packet->context);
}

/* Where packets start is not known before an A-sync, nor after a bad packet. */
static size_t count_unsynced(struct aux_bytes bytes)
{
    static const uint8_t async[AUX_ETM_ASYNC_SIZE] = {[AUX_ETM_ASYNC_SIZE - 1] = 0x80};
    const uint8_t *found = memmem(bytes.data, bytes.size, async, sizeof async);
    return found ? (size_t)(found - bytes.data) : bytes.size;
}

size_t aux_etm_list_packet(const struct aux_etm_config *config, struct aux_bytes bytes,
                           uint64_t state[AUX_LISTING_WORDS], struct aux_text *text)
{
    struct listing_state listing;
    memcpy(&listing, state, sizeof listing);
    const size_t unsynced = listing.synced ? 0 : count_unsynced(bytes);
    if (unsynced) {
        aux_text_printf(text, "Not in sync for %zu byte%s", unsynced, unsynced > 1 ? "s" : "");
        return unsynced;
    }
    struct aux_etm_reader reader = {config, bytes.data, bytes.data + bytes.size, listing.history};
    struct aux_etm_packet packet;
    aux_etm_read(&reader, &packet);
    add_packet(text, &packet, &reader.history);
    listing = (struct listing_state){reader.history, packet.type < AUX_ETM_BAD};
    memcpy(state, &listing, sizeof listing);
    return packet.type == AUX_ETM_CUT ? bytes.size : (size_t)(reader.at - bytes.data);
}
