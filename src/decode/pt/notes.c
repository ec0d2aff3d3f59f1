#include "decode/pt/notes.h"

enum {
    MAX_EVENT_DATA = 64,
    MAX_BLOCK_ITEMS = 256,
};

/* The raw data of perf's synthetic events is 32 bits, and then mostly 64 more. */
static struct aux_event *start_note(struct aux_flow *flow, enum aux_note note, uint32_t head)
{
    struct aux_event *event = aux_flow_note(flow, note);
    aux_flow_add_payload(flow, event, (uint64_t)head << 32);
    return event;
}

static struct aux_event *add_note(struct aux_flow *flow, enum aux_note note, uint32_t head,
                                  uint64_t value)
{
    struct aux_event *event = start_note(flow, note, head);
    aux_flow_add_payload(flow, event, value);
    return event;
}

/* The EVDs of a CFE, or the BIPs of a BEP, come before it. Each is a key and a value. */
struct items {
    uint64_t words[2 * MAX_BLOCK_ITEMS];
    size_t count;
};

static void add_item(struct items *items, size_t most, uint64_t key, uint64_t value)
{
    if (items->count == most)
        return;
    items->words[2 * items->count] = key;
    items->words[2 * items->count++ + 1] = value;
}

static void spend_items(struct aux_flow *flow, struct aux_event *note, struct items *items)
{
    for (size_t i = 0; i < 2 * items->count; i++)
        aux_flow_add_payload(flow, note, items->words[i]);
    items->count = 0;
}

static void note_packet(struct aux_flow *flow, const struct aux_pt_packet *packet, bool has_ip,
                        struct items *items)
{
    switch (packet->type) {
    case AUX_PT_PTW:
        add_note(flow, AUX_NOTE_PTWRITE, has_ip, packet->payload);
        break;
    case AUX_PT_MWAIT:
        add_note(flow, AUX_NOTE_MWAIT, 0, packet->payload);
        break;
    case AUX_PT_PWRE:
        add_note(flow, AUX_NOTE_POWER_ENTRY, 0, packet->payload);
        break;
    case AUX_PT_EXSTOP:
        start_note(flow, AUX_NOTE_EXECUTION_STOP, has_ip);
        break;
    case AUX_PT_PWRX:
        add_note(flow, AUX_NOTE_POWER_EXIT, 0, packet->payload);
        break;
    case AUX_PT_CFE: {
        const uint64_t head =
            (packet->payload & 0xff1f) | (unsigned)has_ip << 7 | items->count << 16;
        spend_items(flow, start_note(flow, AUX_NOTE_INTERRUPT, (uint32_t)head), items);
        break;
    }
    case AUX_PT_BEP:
        spend_items(flow, aux_flow_note(flow, AUX_NOTE_PEBS), items);
        break;
    default:
        break;
    }
}

/* The packets are read a second time here, so the walker need keep only where they start. */
void aux_pt_release_notes(struct aux_pt_walker *walker, const uint8_t *until, bool has_ip)
{
    struct aux_pt_reader reader = {
        .at = walker->held, .end = until, .errata = walker->reader.errata};
    if (!walker->held)
        return;
    walker->held = NULL;
    if (walker->state != AUX_PT_ON)
        aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
    aux_pt_timing_stamp(&walker->timing);
    aux_flow_mark_time(walker->flow);
    if (!walker->flow->needs.notes)
        return;

    struct items items;
    items.count = 0;
    uint64_t block_type = 0;
    struct aux_pt_packet packet;
    for (aux_pt_read(&reader, &packet); packet.type != AUX_PT_END; aux_pt_read(&reader, &packet)) {
        if (packet.type == AUX_PT_BBP)
            block_type = packet.payload;
        else if (packet.type == AUX_PT_BIP)
            add_item(&items, MAX_BLOCK_ITEMS, block_type << 8 | packet.count, packet.payload);
        else if (packet.type == AUX_PT_EVD)
            add_item(&items, MAX_EVENT_DATA, packet.count, packet.payload);
        else
            note_packet(walker->flow, &packet, has_ip, &items);
    }
}

static bool has_to_wait(const struct aux_pt_walker *walker, const struct aux_pt_packet *packet)
{
    switch (packet->type) {
    case AUX_PT_MWAIT:
    case AUX_PT_BBP:
    case AUX_PT_BIP:
    case AUX_PT_EVD:
        return true;
    case AUX_PT_PWRE: /* It shares the IP of an MWAIT before it. */
        return walker->held != packet->start;
    case AUX_PT_CFE: /* With no FUP of its own, it shares that of the interrupt. */
        return packet->fup_follows || walker->state == AUX_PT_ON;
    default:
        return packet->fup_follows || walker->reader.item_size;
    }
}

void aux_pt_on_aside(struct aux_pt_walker *walker, const struct aux_pt_packet *packet)
{
    if (packet->fup_follows)
        walker->binding = packet->type == AUX_PT_PTW ? AUX_PT_BOUND_FLOW : AUX_PT_BOUND_EVENT;
    walker->halted = packet->type == AUX_PT_EXSTOP;
    if (packet->type == AUX_PT_TRIG || packet->type == AUX_PT_PSB || packet->type == AUX_PT_PSBEND)
        return;
    if (!walker->held)
        walker->held = packet->start;
    if (!has_to_wait(walker, packet))
        aux_pt_release_notes(walker, walker->reader.at, false);
}

void aux_pt_note_sync(struct aux_pt_walker *walker, uint64_t position)
{
    add_note(walker->flow, AUX_NOTE_SYNC, 0, position)->flags = 0;
}

void aux_pt_note_frequency(struct aux_pt_walker *walker, uint16_t cbr)
{
    const struct aux_pt_config *config = walker->config;
    /* No instruction has run since the core stopped, so none is owed an earlier time. */
    if (walker->halted)
        aux_pt_timing_stamp(&walker->timing);
    walker->halted = false;
    if (!cbr || !aux_flow_wants(walker->flow, AUX_NOTE_FREQUENCY))
        return;
    if (walker->state != AUX_PT_ON)
        aux_pt_timing_update_context(&walker->timing, &walker->reader, false);
    /* The instructions on the way to the next packet keep the time that they would have had. */
    if (walker->state == AUX_PT_OFF)
        aux_pt_timing_stamp(&walker->timing);
    add_note(walker->flow, AUX_NOTE_FREQUENCY, cbr | (uint32_t)config->rates.nominal_ratio << 16,
             (uint64_t)(cbr & 0xff) * config->bus_khz);
}

unsigned aux_pt_note_interrupt_flag(struct aux_pt_walker *walker, uint64_t target, bool by_block)
{
    const unsigned next = walker->next_mode.exec & AUX_PT_EXEC_IF;
    if (!walker->config->tells_interrupt_flag || next == (walker->mode.exec & AUX_PT_EXEC_IF))
        return 0;
    struct aux_flow *flow = walker->flow;
    struct aux_event *note =
        add_note(flow, AUX_NOTE_INTERRUPT_FLAG, (next ? 1U : 0) | (target ? 2U : 0), target);
    note->flags = flow->state_flags | AUX_FLAG_INTERRUPTS_TOGGLED;
    note->target = target;
    if (by_block) {
        note->ip += aux_block_last(flow->block);
        note->flags |= flow->block->last.flags;
    }
    return AUX_FLAG_INTERRUPTS_TOGGLED;
}

bool aux_pt_has_ptwrite_mark(const struct aux_block *block)
{
    static const char mark[AUX_PT_PTWRITE_MARK_SIZE] = "\x0f\x0bperf,ptwrite  ";
    const size_t after = (size_t)block->offset + block->size;
    return after + sizeof mark <= block->code->bytes.size &&
           memcmp(block->code->bytes.data + after, mark, sizeof mark) == 0;
}

/*
 * The 64 conditional branches after the mark spell the value. A mark that comes before the last
 * one's value is over gets none, so that no packet is read ahead twice.
 */
void aux_pt_note_emulated_ptwrite(struct aux_pt_walker *walker)
{
    struct aux_pt_reader ahead = walker->reader;
    if (ahead.at < walker->value_end)
        return;
    ahead.end = walker->limit;
    uint64_t value = 0;
    unsigned wanted = 64;
    for (struct aux_pt_packet packet = walker->tnt; wanted; aux_pt_read(&ahead, &packet)) {
        walker->value_end = ahead.at;
        if (packet.type == AUX_PT_BAD || packet.type == AUX_PT_END || packet.type == AUX_PT_TIP ||
            packet.type == AUX_PT_OVF)
            return;
        for (unsigned left = packet.type == AUX_PT_TNT ? packet.count : 0; left && wanted; wanted--)
            value = value << 1 | (packet.payload >> --left & 1);
    }
    add_note(walker->flow, AUX_NOTE_PTWRITE, 0, value);
}
