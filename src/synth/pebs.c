#include "synth/pebs.h"

#include "base/cursor.h"

/* An item's key is its block's type << 8, and its id. */
enum {
    SMALL_ITEMS = 0x8000,
    KEY_MASK = 0x1f1f,
    REGISTERS = 0x100,
    RIP = REGISTERS + 1,
    RAX = REGISTERS + 2,
    EVENT_IP = 0x400,
    COUNTERS = 0x401,
    TIMESTAMP = 0x402,
    ADDRESS = 0x500,
    LATENCY = 0x502,
    TSX_INFO = 0x503,
    LBR = 0x800, /* Three blocks of from, to and info. */
    LBR_BLOCKS = 3,
    XMM = 0x1000,
    FIRST_XMM_BIT = 32, /* In sample_regs_intr. */
};

void aux_pebs_events_apply(struct aux_pebs_events *events, const struct aux_record *record)
{
    if (record->type != PERF_RECORD_AUX_OUTPUT_HW_ID)
        return;
    struct aux_cursor cursor = aux_cursor_over(record->bytes);
    aux_cursor_take(&cursor, sizeof(struct perf_event_header));
    const uint64_t counter = aux_cursor_u64(&cursor);
    if (!cursor.overrun && counter < AUX_PEBS_COUNTERS) {
        events->by_counter[counter] = record->origin.attr;
        events->ids[counter] = record->origin.id;
    }
}

/* Leaves `value` alone if there is no such item. */
static bool find(struct aux_bytes items, unsigned key, uint64_t *value)
{
    for (size_t i = 0; i + 1 < aux_word_count(items); i += 2)
        if ((aux_word_at(items, i) & KEY_MASK) == key) {
            *value = aux_word_at(items, i + 1);
            return true;
        }
    return false;
}

uint64_t aux_pebs_counters(struct aux_bytes items)
{
    uint64_t counters = 0;
    find(items, COUNTERS, &counters);
    return counters ? counters : UINT64_C(1) << (AUX_PEBS_COUNTERS - 1);
}

/* Older kernels allow one such event, and do not say which counter it has. */
static bool set_event(const struct aux_pebs_events *events, const struct aux_recording *recording,
                      unsigned counter, struct aux_origin *origin)
{
    origin->attr = events->by_counter[counter];
    origin->id = events->ids[counter];
    for (size_t i = 0; !origin->attr && recording && i < recording->attrs.count; i++) {
        const struct aux_attr *attr = recording->attrs.items[i];
        if (attr->attr.aux_output) {
            origin->attr = attr;
            origin->id = attr->ids.size ? aux_word_at(attr->ids, 0) : 0;
        }
    }
    return origin->attr;
}

/* The item that holds a register of <asm/perf_regs.h>, or 0. */
static unsigned register_key(unsigned bit)
{
    /* AX BX CX DX SI DI BP SP IP FLAGS, by their place in RFLAGS RIP RAX RCX RDX RBX RSP RBP ... */
    static const uint8_t ids[] = {2, 5, 3, 4, 8, 9, 7, 6, 1, 0};
    if (bit < AUX_COUNT(ids))
        return REGISTERS + ids[bit];
    if (bit >= 16 && bit < 24)
        return REGISTERS + bit - 6; /* R8 to R15 */
    return bit >= FIRST_XMM_BIT ? XMM + bit - FIRST_XMM_BIT : 0;
}

static void read_registers(struct aux_bytes items, struct aux_sample *sample, uint64_t *values)
{
    const uint64_t wanted = sample->origin.attr->attr.sample_regs_intr;
    size_t count = 0;
    bool any = false;
    for (unsigned bit = 0; bit < 64; bit++) {
        if (!(wanted >> bit & 1))
            continue;
        values[count] = 0;
        any |= find(items, register_key(bit), &values[count++]);
    }
    if (!any)
        return;
    bool small = false;
    for (size_t i = 0; i < aux_word_count(items); i += 2)
        small |= (aux_word_at(items, i) & ~UINT64_C(0xff)) == (SMALL_ITEMS | REGISTERS);
    sample->interrupt_registers =
        (struct aux_registers){small ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
                               {(const uint8_t *)values, count * sizeof *values}};
}

static void read_branches(struct aux_bytes items, struct aux_sample *sample,
                          struct perf_branch_entry *entries)
{
    size_t count = 0;
    for (unsigned block = 0; block < LBR_BLOCKS; block++)
        for (unsigned id = 0; id + 2 < AUX_PEBS_BLOCK_ITEMS; id += 3) {
            const unsigned key = LBR + (block << 8) + id;
            uint64_t from;
            uint64_t to;
            uint64_t info;
            if (find(items, key, &from) && find(items, key + 1, &to) && find(items, key + 2, &info))
                entries[count++] = (struct perf_branch_entry){.from = from,
                                                              .to = to,
                                                              .mispred = (int64_t)info < 0,
                                                              .predicted = (int64_t)info >= 0,
                                                              .in_tx = info >> 62 & 1,
                                                              .abort = info >> 61 & 1,
                                                              .cycles = info & 0xffff};
        }
    if (count)
        sample->branches = (struct aux_bytes){(const uint8_t *)entries, count * sizeof *entries};
}

static void read_costs(struct aux_bytes items, struct aux_sample *sample)
{
    /* Newer CPUs give the cache's latency in bits 47:32, and the instruction's in 15:0. */
    if (find(items, LATENCY, &sample->weight) && sample->weight >> 32) {
        const bool both = sample->origin.attr->attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT;
        sample->weight =
            (sample->weight >> 32 & 0xffff) | (both ? (sample->weight & 0xffff) << 32 : 0);
    }
    uint64_t tsx;
    if (!find(items, TSX_INFO, &tsx))
        return;
    if (!sample->weight)
        sample->weight = (uint32_t)tsx;
    sample->transaction = tsx >> 32 & 0xff;
    uint64_t rax = 0;
    if (sample->transaction & PERF_TXN_TRANSACTION && find(items, RAX, &rax) && rax & 1)
        sample->transaction |= (rax >> 24 & 0xff) << PERF_TXN_ABORT_SHIFT;
}

bool aux_pebs_sample(const struct aux_pebs_events *events, const struct aux_recording *recording,
                     const struct aux_timebase *timebase, struct aux_bytes items, unsigned counter,
                     struct aux_sample *sample, struct aux_pebs_storage *storage)
{
    if (!set_event(events, recording, counter, &sample->origin))
        return false;
    const struct perf_event_attr *attr = &sample->origin.attr->attr;
    sample->period = attr->freq ? 0 : attr->sample_period;
    sample->misc |= PERF_RECORD_MISC_EXACT_IP;
    if (!find(items, EVENT_IP, &sample->ip))
        find(items, RIP, &sample->ip);
    uint64_t ticks;
    if (timebase->mult && find(items, TIMESTAMP, &ticks))
        sample->origin.time = aux_ticks_to_time(timebase, ticks);
    sample->addr = 0;
    if (attr->sample_type & PERF_SAMPLE_ADDR)
        find(items, ADDRESS, &sample->addr);
    if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        sample->call_chain = (struct aux_bytes){0};
    read_registers(items, sample, storage->registers);
    read_branches(items, sample, storage->branches);
    read_costs(items, sample);
    return true;
}
