#include "decode/etm/source.h"

#include "decode/etm/etm.h"
#include "decode/etm/fit.h"
#include "decode/etm/opencsd/create.h"

#include <strings.h>

enum {
    TRACE_ID_MASK = 0x7f,
    SOFTWARE_TRACE_ID_SHIFT = 16, /* In ITMTCR and STMTCSR. */
    TRCCONFIGR_TIMESTAMPS = 1 << 11,
    ETMCR_TIMESTAMPS = 1 << 28,
    ETMIDR_MAJOR_OF_PTM = 3,
};

/* The decoder of an ETMv4 or ETE source. */
struct native {
    struct aux_decoder decoder;
    struct aux_etm_config config;
};

static const struct aux_etm_config *config_of(const struct aux_decoder *decoder)
{
    return &((const struct native *)decoder)->config;
}

static void destroy(struct aux_decoder *decoder)
{
    free(decoder);
}

static void describe(const struct aux_decoder *decoder, struct aux_text *text)
{
    aux_etm_describe(config_of(decoder), text);
}

static const uint8_t *find_sync(const struct aux_decoder *decoder, const uint8_t *from,
                                const uint8_t *before, const uint8_t *limit)
{
    (void)decoder;
    return aux_etm_find_sync(from, before, limit);
}

static uint64_t start_ticks(const struct aux_decoder *decoder, const struct aux_segment *segment)
{
    return aux_etm_start_ticks(config_of(decoder), segment);
}

static void begin(void *walker, const struct aux_decoder *decoder,
                  const struct aux_segment *segment, struct aux_flow *flow)
{
    aux_etm_begin(walker, decoder, config_of(decoder), segment, flow);
}

static size_t list_packet(const struct aux_decoder *decoder, struct aux_bytes bytes,
                          uint64_t *state, struct aux_text *text)
{
    return aux_etm_list_packet(config_of(decoder), bytes, state, text);
}

static const struct aux_format native_format = {
    .destroy = destroy,
    .describe = describe,
    .find_sync = find_sync,
    .start_ticks = start_ticks,
    .walker_size = AUX_ETM_WALKER_SIZE,
    .begin = begin,
    .walk = aux_etm_walk,
    .list_packet = list_packet,
};

static struct aux_etm_config configure(const struct aux_etm_source *source)
{
    const uint32_t *values = source->registers;
    return aux_etm_configure(&(struct aux_etm_registers){
        .configr = values[AUX_TRCCONFIGR],
        .idr0 = values[AUX_TRCIDR0],
        .idr1 = values[AUX_TRCIDR1],
        .idr2 = values[AUX_TRCIDR2],
        .idr8 = values[AUX_TRCIDR8],
        .devarch = source->protocol == AUX_ETM_ETE ? values[AUX_TRCDEVARCH] : 0,
    });
}

static void set_up(struct native *native, const struct aux_etm_source *source)
{
    native->config = configure(source);
    if (!source->names_threads)
        native->config.tid_field = AUX_ETM_NO_TID;
    native->decoder.no_flow = native->config.no_flow;
}

static struct aux_error *create_native(const struct aux_etm_source *source,
                                       struct aux_decoder **decoder)
{
    struct native *native = malloc(sizeof *native);
    AUX_TRY_ALLOC(native);
    native->decoder = (struct aux_decoder){.format = &native_format, .notes = AUX_ETM_NOTES};
    set_up(native, source);
    *decoder = &native->decoder;
    return NULL;
}

void aux_etm_source_reconfigure(struct aux_etm_source *source)
{
    set_up((struct native *)source->decoder, source);
}

size_t aux_etm_source_count_bad_packets(const struct aux_etm_source *source, struct aux_bytes trace)
{
    const struct aux_etm_config config = configure(source);
    const uint8_t *end = trace.data + trace.size;
    size_t count = 0;
    for (const uint8_t *sync = aux_etm_find_sync(trace.data, end, end); sync;) {
        const uint8_t *next = aux_etm_find_sync(sync + 1, end, end);
        const struct aux_bytes segment = {sync, (size_t)((next ? next : end) - sync)};
        count += aux_etm_has_bad_packet(&config, segment);
        sync = next;
    }
    return count;
}

static const struct {
    const char *title;
    struct aux_error *(*create)(const struct aux_etm_source *source, struct aux_decoder **decoder);
} protocols[AUX_ETM_PROTOCOL_COUNT] = {
    [AUX_ETM_UNKNOWN] = {"unknown", NULL},    [AUX_ETM_V4] = {"ETMv4", create_native},
    [AUX_ETM_ETE] = {"ETE", create_native},   [AUX_ETM_V3] = {"ETMv3", aux_etm3_create},
    [AUX_ETM_PTM] = {"PTM", aux_etm3_create}, [AUX_ETM_NO_FLOW] = {"not asked for", NULL},
};

static const char *const register_names[AUX_ETM_REGISTER_COUNT] = {
    [AUX_TRCCONFIGR] = "TRCCONFIGR",   [AUX_TRCTRACEIDR] = "TRCTRACEIDR",
    [AUX_TRCIDR0] = "TRCIDR0",         [AUX_TRCIDR1] = "TRCIDR1",
    [AUX_TRCIDR2] = "TRCIDR2",         [AUX_TRCIDR8] = "TRCIDR8",
    [AUX_TRCDEVARCH] = "TRCDEVARCH",   [AUX_ETMCR] = "ETMCR",
    [AUX_ETMTRACEIDR] = "ETMTRACEIDR", [AUX_ETMCCER] = "ETMCCER",
    [AUX_ETMIDR] = "ETMIDR",           [AUX_ITMTCR] = "ITMTCR",
    [AUX_STMTCSR] = "STMTCSR",
};

const char *aux_etm_register_name(enum aux_etm_register which)
{
    return register_names[which];
}

enum aux_etm_register aux_etm_register_named(const char *name)
{
    enum aux_etm_register which = 0;
    while (which < AUX_ETM_REGISTER_COUNT && strcasecmp(register_names[which], name) != 0)
        which++;
    return which;
}

/* Whatever the letter case and the spaces of `text`. */
static bool starts_with(const char *text, const char *start)
{
    for (; *start; start++, text++) {
        text += strspn(text, " ");
        if (strncasecmp(text, start, 1) != 0)
            return false;
    }
    return true;
}

enum aux_etm_protocol aux_etm_protocol_of_type(const char *type)
{
    static const struct {
        const char *start;
        enum aux_etm_protocol protocol;
    } types[] = {
        {"ETM4", AUX_ETM_V4}, {"ETMv4", AUX_ETM_V4},    {"ETE", AUX_ETM_ETE},
        {"ETM3", AUX_ETM_V3}, {"ETMv3", AUX_ETM_V3},    {"PTM", AUX_ETM_PTM},
        {"PFT", AUX_ETM_PTM}, {"STM", AUX_ETM_NO_FLOW}, {"ITM", AUX_ETM_NO_FLOW},
    };
    for (size_t i = 0; i < AUX_COUNT(types); i++)
        if (starts_with(type, types[i].start))
            return types[i].protocol;
    return AUX_ETM_UNKNOWN;
}

enum aux_etm_protocol aux_etm_protocol_of_idr(uint32_t etmidr)
{
    return (etmidr >> 8 & 0xf) == ETMIDR_MAJOR_OF_PTM ? AUX_ETM_PTM : AUX_ETM_V3;
}

/* A source has only one of these registers. */
uint8_t aux_etm_source_id(const struct aux_etm_source *source)
{
    const uint32_t *values = source->registers;
    return (values[AUX_TRCTRACEIDR] | values[AUX_ETMTRACEIDR] |
            (values[AUX_ITMTCR] | values[AUX_STMTCSR]) >> SOFTWARE_TRACE_ID_SHIFT) &
           TRACE_ID_MASK;
}

bool aux_etm_source_has_timestamps(const struct aux_etm_source *source)
{
    return source->registers[AUX_TRCCONFIGR] & TRCCONFIGR_TIMESTAMPS ||
           source->registers[AUX_ETMCR] & ETMCR_TIMESTAMPS;
}

struct aux_error *aux_etm_source_open(struct aux_etm_source *source,
                                      const struct aux_decoder *whole)
{
    if (source->decoder || !protocols[source->protocol].create)
        return NULL;
    AUX_TRY(protocols[source->protocol].create(source, &source->decoder));
    struct aux_decoder *decoder = source->decoder;
    if (!decoder)
        return NULL;
    decoder->attr = whole->attr;
    decoder->timebase = whole->timebase;
    decoder->per_cpu = whole->per_cpu;
    decoder->snapshots = whole->snapshots;
    decoder->bare = whole->bare;
    return NULL;
}

void aux_etm_source_close(struct aux_etm_source *source)
{
    if (source->decoder)
        source->decoder->format->destroy(source->decoder);
}

void aux_etm_source_describe(const struct aux_etm_source *source, struct aux_text *text)
{
    if (protocols[source->protocol].create == create_native) {
        const struct aux_etm_config config = configure(source);
        aux_etm_describe(&config, text);
    } else if (source->decoder) {
        source->decoder->format->describe(source->decoder, text);
    } else {
        aux_text_add(text, source->type ? source->type : protocols[source->protocol].title);
    }
}
