#include "synth/attrs.h"

#include "data/event_name.h"
#include "data/sample.h"

enum {
    ID_OFFSET = 1000000000, /* From the first id of the event that made the trace. */
    INHERITED_FIELDS =
        PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_IDENTIFIER,
};

static const struct {
    uint8_t kind;
    const char *name; /* NULL for the one that goes with its hardware event. */
} order[] = {
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_L1D_MISS, "l1d-miss"},
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_L1D_ACCESS, "l1d-access"},
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_LLC_MISS, "llc-miss"},
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_LLC_ACCESS, "llc-access"},
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_TLB_MISS, "tlb-miss"},
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_TLB_ACCESS, "tlb-access"},
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_BRANCH_MISS, "branch-miss"},
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_REMOTE_ACCESS, "remote-access"},
    {AUX_KIND_OUTCOMES + AUX_OUTCOME_MEMORY, "memory"},
    {AUX_KIND_BRANCH, NULL},
    {AUX_KIND_INSTRUCTION, NULL},
    {AUX_NOTE_CYCLES_SAMPLE, NULL},
    {AUX_NOTE_TRANSACTION, "transactions"},
    {AUX_NOTE_PTWRITE, "ptwrite"},
    {AUX_NOTE_FREQUENCY, "cbr"},
    {AUX_NOTE_SYNC, "psb"},
    {AUX_NOTE_MWAIT, "mwait"},
    {AUX_NOTE_POWER_ENTRY, "pwre"},
    {AUX_NOTE_EXECUTION_STOP, "exstop"},
    {AUX_NOTE_POWER_EXIT, "pwrx"},
    {AUX_NOTE_INTERRUPT, "evt"},
    {AUX_NOTE_INTERRUPT_FLAG, "iflag"},
};

static bool is_made(unsigned kind, const struct aux_itrace *itrace,
                    const struct aux_decoder *decoder)
{
    if (kind >= AUX_KIND_OUTCOMES)
        return decoder->statistical && itrace->outcomes >> (kind - AUX_KIND_OUTCOMES) & 1;
    if (decoder->statistical)
        return kind == AUX_KIND_INSTRUCTION && aux_itrace_counts_instructions(itrace);
    switch (kind) {
    case AUX_KIND_BRANCH:
        return itrace->branches;
    case AUX_KIND_INSTRUCTION:
        return itrace->instructions;
    case AUX_NOTE_CYCLES_SAMPLE:
        return itrace->cycles;
    default:
        return (itrace->notes & decoder->notes) >> kind & 1;
    }
}

static struct perf_event_attr common_attr(const struct aux_decoder *decoder)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .sample_period = 1, .sample_type = PERF_SAMPLE_IP};
    if (!decoder->attr) {
        attr.exclude_guest = true; /* So that the names have no suffix. */
        return attr;
    }
    const struct perf_event_attr *traced = &decoder->attr->attr;
    attr.sample_type |= PERF_SAMPLE_TID | (traced->sample_type & INHERITED_FIELDS) |
                        (decoder->timebase.mult ? PERF_SAMPLE_TIME : 0) |
                        (decoder->per_cpu ? traced->sample_type & PERF_SAMPLE_CPU : 0);
    attr.read_format = traced->read_format;
    attr.sample_id_all = traced->sample_id_all;
    attr.exclude_user = traced->exclude_user;
    attr.exclude_kernel = traced->exclude_kernel;
    attr.exclude_hv = traced->exclude_hv;
    attr.exclude_host = traced->exclude_host;
    attr.exclude_guest = traced->exclude_guest;
    return attr;
}

static void specialise(struct perf_event_attr *attr, unsigned kind, const struct aux_itrace *itrace,
                       const struct aux_timebase *timebase)
{
    if (kind == AUX_KIND_BRANCH) {
        attr->config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
        attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD;
        return;
    }
    if (itrace->chains)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (itrace->histories) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
    }
    if (kind <= AUX_NOTE_INTERRUPT_FLAG) {
        attr->type = AUX_TYPE_SYNTHETIC;
        attr->config = kind;
        attr->sample_type |= PERF_SAMPLE_RAW;
        return;
    }
    attr->config =
        kind == AUX_NOTE_CYCLES_SAMPLE ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS;
    if (kind == AUX_NOTE_TRANSACTION)
        return;
    attr->sample_type |= PERF_SAMPLE_PERIOD;
    const bool convert = itrace->unit == AUX_PERIOD_NANOSECONDS && timebase->mult;
    attr->sample_period =
        convert ? aux_duration_to_ticks(timebase, itrace->period) : itrace->period;
}

/* Only their names tell the outcomes apart. */
static void specialise_for_operations(struct perf_event_attr *attr, unsigned kind,
                                      const struct aux_itrace *itrace,
                                      const struct aux_attr *traced)
{
    if (traced)
        attr->sample_type |= traced->attr.sample_type & PERF_SAMPLE_PHYS_ADDR;
    attr->sample_type |=
        PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    attr->config = kind == AUX_KIND_INSTRUCTION ? PERF_COUNT_HW_INSTRUCTIONS : 0;
    attr->sample_period = kind == AUX_KIND_INSTRUCTION ? itrace->period : 0;
}

static const char *make_up_name(struct aux_synth_attrs *attrs, const struct perf_event_attr *attr)
{
    struct aux_text text = {0};
    aux_event_name(attr, &text);
    const char *name = aux_arena_strdup(&attrs->names, aux_text_string(&text));
    if (text.failed)
        name = NULL;
    aux_text_deinit(&text);
    return name;
}

bool aux_synth_attrs_init(struct aux_synth_attrs *attrs, const struct aux_session *session,
                          const struct aux_itrace *itrace)
{
    const struct aux_decoder *decoder = session->decoder;
    const bool has_id = decoder->attr && decoder->attr->ids.size;
    const uint64_t first_id = ID_OFFSET + (has_id ? aux_word_at(decoder->attr->ids, 0) : 0);
    for (size_t i = 0; i < AUX_COUNT(order); i++) {
        const unsigned kind = order[i].kind;
        if (!is_made(kind, itrace, decoder))
            continue;
        struct aux_attr *made = &attrs->by_kind[kind];
        made->attr = common_attr(decoder);
        const char *name = order[i].name;
        if (decoder->statistical) {
            specialise_for_operations(&made->attr, kind, itrace, decoder->attr);
            name = name ? name : "instructions";
        } else {
            specialise(&made->attr, kind, itrace, &decoder->timebase);
        }
        made->named = name;
        made->name = name ? name : make_up_name(attrs, &made->attr);
        if (!made->name)
            return false;
        attrs->ids[kind] = first_id + attrs->count;
        made->ids = (struct aux_bytes){(const uint8_t *)&attrs->ids[kind], sizeof(uint64_t)};
        attrs->list[attrs->count++] = made;
    }
    return true;
}

void aux_synth_attrs_deinit(struct aux_synth_attrs *attrs)
{
    aux_arena_deinit(&attrs->names);
}
