#include "decode/spe/config.h"

#include "data/attr.h"
#include "decode/spe/spe.h"
#include "queue/setup.h"

#include <inttypes.h>

enum {
    WORD = sizeof(uint64_t),
    VERSION_1_SIZE = 2 * WORD, /* It has no number, and is known by this. */
    VERSION_2_HEADER_WORDS = 4,
    CONFIG_TIMESTAMPS = 1 << 0, /* ts_enable */
};

/* Each CPU has a magic number, its own number, a count of words, and those, from its MIDR on. */
static struct aux_error *read_cores(struct aux_spe_config *config, struct aux_cursor *cursor,
                                    uint64_t count)
{
    for (uint64_t i = 0; i < count && !cursor->overrun; i++) {
        aux_cursor_u64(cursor);
        const uint64_t cpu = aux_cursor_u64(cursor);
        struct aux_cursor words =
            aux_cursor_over(aux_cursor_take_array(cursor, aux_cursor_u64(cursor), WORD));
        const enum aux_spe_encoding encoding = aux_spe_encoding_of(aux_cursor_u64(&words));
        AUX_TRY_ALLOC(AUX_PUSH(&config->cores, (struct aux_spe_core){cpu, encoding}));
        /* A thread's trace does not say on which of them it ran. */
        config->encoding = !i || encoding == config->encoding ? encoding : AUX_SPE_ENCODING_UNKNOWN;
    }
    return NULL;
}

static struct aux_error *read_details(struct aux_spe_config *config,
                                      const struct aux_format_setup *setup, uint64_t *pmu_type)
{
    struct aux_cursor cursor = aux_cursor_over(setup->details);
    if (setup->details.size == VERSION_1_SIZE) {
        const char *cpuid = setup->cpuid ? setup->cpuid : setup->recording->features.cpuid;
        config->encoding = aux_spe_encoding_of(cpuid ? strtoull(cpuid, NULL, 16) : 0);
        *pmu_type = aux_cursor_u64(&cursor);
        return NULL;
    }
    /* The header and each CPU give their own sizes, so a later version can add to either. */
    aux_cursor_u64(&cursor);
    const uint64_t header_words = aux_cursor_u64(&cursor);
    *pmu_type = aux_cursor_u64(&cursor);
    const uint64_t cpus = aux_cursor_u64(&cursor);
    aux_cursor_take_array(&cursor, header_words - VERSION_2_HEADER_WORDS, WORD);
    AUX_TRY(read_cores(config, &cursor, cpus));
    return cursor.overrun ? aux_damaged_info(setup->recording, "is too short") : NULL;
}

static struct aux_error *configure(struct aux_spe_config *config,
                                   const struct aux_format_setup *setup)
{
    uint64_t pmu_type = 0;
    AUX_TRY(read_details(config, setup, &pmu_type));
    const struct aux_attr *event = aux_attr_of_type(setup->recording, pmu_type);
    if (!event)
        return aux_damaged_info(setup->recording, "names an event that the file lacks");
    struct aux_decoder *decoder = &config->decoder;
    decoder->attr = event;
    /* perf leaves version 1's word for this unset, and version 2 has none. */
    decoder->per_cpu = aux_event_is_per_cpu(setup->recording, event);
    if (event->attr.config & CONFIG_TIMESTAMPS && event->attr.sample_type & PERF_SAMPLE_TIME &&
        !setup->ignore_clock)
        decoder->timebase = setup->recording->timebase;
    return NULL;
}

struct aux_error *aux_spe_create(const struct aux_format_setup *setup, struct aux_decoder **decoder)
{
    if (!setup->recording)
        return aux_error_create(AUX_ERROR_USAGE, "Arm SPE is read only from a perf.data");
    struct aux_spe_config *config = calloc(1, sizeof *config);
    AUX_TRY_ALLOC(config);
    config->decoder = (struct aux_decoder){
        .format = &aux_spe_format,
        .statistical = true,
        .hides_snapshots = true,
        .lacks_references = true,
        .no_flow = "Arm SPE samples single operations, and does not hold the flow of control; list "
                   "them with `auxtrace script`, or give `perf report` or `perf mem report` the "
                   "output of `auxtrace inject --itrace`",
    };
    struct aux_error *error = configure(config, setup);
    if (error)
        aux_spe_destroy(&config->decoder);
    else
        *decoder = &config->decoder;
    return error;
}

void aux_spe_destroy(struct aux_decoder *decoder)
{
    struct aux_spe_config *config = (struct aux_spe_config *)decoder;
    free(config->cores.items);
    free(config);
}

void aux_spe_describe(const struct aux_decoder *decoder, struct aux_text *text)
{
    aux_text_printf(text, "%s, one operation in %" PRIu64,
                    decoder->timebase.mult ? "timestamps" : "no clock",
                    (uint64_t)decoder->attr->attr.sample_period);
}

enum aux_spe_encoding aux_spe_cpu_encoding(const struct aux_decoder *decoder, int32_t cpu)
{
    const struct aux_spe_config *config = (const struct aux_spe_config *)decoder;
    AUX_EACH (core, &config->cores)
        if (core->cpu == (uint64_t)cpu)
            return core->encoding;
    return config->encoding;
}
