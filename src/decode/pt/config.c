#include "decode/pt/config.h"

#include "base/cursor.h"
#include "data/attr.h"
#include "decode/pt/errata.h"
#include "decode/pt/pt.h"
#include "queue/setup.h"

#include <inttypes.h>

/* The 64-bit words of AUXTRACE_INFO. Older versions of perf stop early. */
enum {
    PMU_TYPE,
    TIME_SHIFT,
    TIME_MULT,
    TIME_ZERO,
    HAS_TIME_ZERO,
    TSC_BIT,
    NO_RETURN_COMPRESSION_BIT,
    SWITCH_SOURCE,
    SNAPSHOT_MODE,
    PER_CPU,
    MTC_BIT,
    MTC_PERIOD_BITS,
    TSC_PER_CTC,
    CTC_PER_TSC,
    CYC_BIT,
    NOMINAL_RATIO,
    FILTER_LENGTH, /* The filter follows, and then a word that tells of Event Trace. */
    WORD_COUNT,
};

/* Bits of perf_event_attr.config that AUXTRACE_INFO does not describe. */
static const uint64_t CONFIG_EXPLICIT = 1; /* Without it, the kernel sets BranchEn. */
static const uint64_t CONFIG_POWER = 1 << 4;
static const uint64_t CONFIG_EVENT_TRACE = UINT64_C(1) << 31;
static const uint64_t CONFIG_BRANCH = 1 << 13;
static const uint64_t CONFIG_NO_TNT = UINT64_C(1) << 55;

static bool has_aux_samples(const struct aux_recording *recording)
{
    AUX_EACH (attr, &recording->attrs)
        if ((*attr)->attr.sample_type & PERF_SAMPLE_AUX)
            return true;
    return false;
}

static void read_clock(struct aux_pt_config *config, const uint64_t *words,
                       const struct perf_event_attr *attr)
{
    const bool convertible = words[HAS_TIME_ZERO] && words[TIME_SHIFT] <= 32 && words[TIME_MULT] &&
                             words[TIME_MULT] <= UINT32_MAX;
    if (!convertible || !(attr->config & words[TSC_BIT]) || !(attr->sample_type & PERF_SAMPLE_TIME))
        return;
    struct aux_timebase *timebase = &config->decoder.timebase;
    *timebase = (struct aux_timebase){.zero = words[TIME_ZERO],
                                      .mult = (uint32_t)words[TIME_MULT],
                                      .shift = (uint8_t)words[TIME_SHIFT]};

    const uint64_t period_bits = words[MTC_PERIOD_BITS];
    const uint64_t period =
        period_bits ? (attr->config & period_bits) / (period_bits & -period_bits) : 0;
    /* The bus runs at 100 MHz, so the ratio is also the number of ticks in 10 ns. */
    const uint64_t by_timebase = (aux_duration_to_ticks(timebase, 10000) + 500) / 1000;
    config->rates = (struct aux_pt_rates){
        .tsc_per_ctc = (uint32_t)words[TSC_PER_CTC],
        .ctc_per_tsc = (uint32_t)words[CTC_PER_TSC],
        .mtc_shift = period & 0xf,
        .nominal_ratio = (uint8_t)(words[NOMINAL_RATIO] ? words[NOMINAL_RATIO] : by_timebase),
    };
    if (config->rates.nominal_ratio)
        config->bus_khz = (uint32_t)(aux_duration_to_ticks(timebase, 1000000000) /
                                     config->rates.nominal_ratio / 1000);
    config->has_mtc = attr->config & words[MTC_BIT];
    config->has_cyc = attr->config & words[CYC_BIT];
}

static const char *why_no_flow(uint64_t bits)
{
    if (bits & CONFIG_EXPLICIT && !(bits & CONFIG_BRANCH))
        return "the trace was recorded with branch=0, so it does not hold the flow of control; "
               "record without that term";
    if (bits & CONFIG_NO_TNT)
        return "the trace was recorded with notnt, so it does not say which conditional branches "
               "were taken; record without that term";
    return NULL;
}

static uint16_t possible_notes(uint64_t bits, bool tells_interrupt_flag)
{
    unsigned absent = tells_interrupt_flag ? 0 : 1 << AUX_NOTE_INTERRUPT_FLAG;
    if (!(bits & CONFIG_EVENT_TRACE))
        absent |= 1 << AUX_NOTE_INTERRUPT;
    if (!(bits & CONFIG_POWER))
        absent |= 1 << AUX_NOTE_MWAIT | 1 << AUX_NOTE_POWER_ENTRY | 1 << AUX_NOTE_EXECUTION_STOP |
                  1 << AUX_NOTE_POWER_EXIT;
    return (uint16_t)~absent;
}

static struct aux_error *read_details(struct aux_pt_config *config,
                                      const struct aux_format_setup *setup, const char **filter)
{
    struct aux_cursor cursor = aux_cursor_over(setup->details);
    uint64_t words[WORD_COUNT];
    for (size_t i = 0; i < WORD_COUNT; i++)
        words[i] = aux_cursor_u64(&cursor);
    const struct aux_attr *attr = aux_attr_of_type(setup->recording, words[PMU_TYPE]);
    if (setup->details.size <= PER_CPU * sizeof *words || !attr)
        return aux_damaged_info(setup->recording,
                                attr ? "is too short" : "names an event that the file lacks");

    if (words[FILTER_LENGTH]) {
        *filter = aux_cursor_string(&cursor);
        aux_cursor_take(&cursor, -cursor.position % sizeof *words);
    }
    config->tells_interrupt_flag = aux_cursor_u64(&cursor);
    config->compresses_returns = !(attr->attr.config & words[NO_RETURN_COMPRESSION_BIT]);
    config->decoder.attr = attr;
    config->decoder.snapshots = words[SNAPSHOT_MODE] || has_aux_samples(setup->recording);
    config->decoder.no_flow = why_no_flow(attr->attr.config);
    config->decoder.per_cpu = words[PER_CPU];
    config->decoder.notes = possible_notes(attr->attr.config, config->tells_interrupt_flag);
    config->lacks_tnt = attr->attr.config & CONFIG_NO_TNT;
    read_clock(config, words, &attr->attr);
    return NULL;
}

static struct aux_error *configure(struct aux_pt_config *config,
                                   const struct aux_format_setup *setup)
{
    const char *cpuid = setup->cpuid;
    const char *filter = "";
    if (setup->recording) {
        AUX_TRY(read_details(config, setup, &filter));
        if (!cpuid)
            cpuid = setup->recording->features.cpuid;
    } else {
        /* Nothing tells the speed of a bare trace's clock, so a tick passes for a nanosecond. */
        config->decoder.timebase.mult = 1;
        config->decoder.bare = true;
        config->compresses_returns = true;
        config->decoder.notes = possible_notes(UINT64_MAX, false);
    }
    if (setup->ignore_clock)
        config->decoder.timebase.mult = 0;
    config->errata = aux_pt_errata(cpuid);
    aux_pt_shapes_init(&config->shapes, config->decoder.timebase.mult);
    return aux_pt_filter_init(&config->filter,
                              setup->address_filter ? setup->address_filter : filter);
}

struct aux_error *aux_pt_create(const struct aux_format_setup *setup, struct aux_decoder **decoder)
{
    struct aux_pt_config *config = calloc(1, sizeof *config);
    AUX_TRY_ALLOC(config);
    config->decoder.format = &aux_pt_format;
    struct aux_error *error = configure(config, setup);
    if (error)
        aux_pt_destroy(&config->decoder);
    else
        *decoder = &config->decoder;
    return error;
}

void aux_pt_destroy(struct aux_decoder *decoder)
{
    struct aux_pt_config *config = (struct aux_pt_config *)decoder;
    aux_pt_filter_deinit(&config->filter);
    free(config);
}

void aux_pt_describe(const struct aux_decoder *decoder, struct aux_text *text)
{
    const struct aux_pt_config *config = aux_pt_config_of(decoder);
    const struct aux_pt_rates *rates = &config->rates;
    aux_text_add(text, decoder->timebase.mult ? "TSC" : "no clock");
    if (config->has_mtc && rates->ctc_per_tsc) {
        const uint64_t ticks =
            ((uint64_t)rates->tsc_per_ctc << rates->mtc_shift) / rates->ctc_per_tsc;
        const uint64_t period =
            aux_ticks_to_time(&decoder->timebase, ticks) - decoder->timebase.zero;
        aux_text_printf(text, ", MTC every %" PRIu64 " ns", period);
    }
    if (config->has_cyc)
        aux_text_add(text, ", CYC");
    if (!config->compresses_returns)
        aux_text_add(text, ", no return compression");
    if (config->filter.ranges.count)
        aux_text_add(text, ", address filters");
}
