#include "decode/etm/bare.h"

#include "base/number.h"
#include "decode/etm/frame.h"

#include <strings.h>

static const char *const framing_names[] = {
    [AUX_FRAMING_MEMORY] = "memory",
    [AUX_FRAMING_PORT] = "port",
    [AUX_FRAMING_DSTREAM] = "dstream",
    [AUX_FRAMING_NONE] = "none",
};

/* The usual trace units, the likeliest first. */
enum unit {
    ETM_4_0, /* With VMIDs of 8 bits, as in a Cortex-A53. */
    ETM_4_2, /* With VMIDs of 32 bits, as in a Cortex-A55. */
    ETE_1_0,
    UNIT_COUNT,
};

/*
 * TRCCONFIGR has timestamps, context ids, VMIDs and the return stack, since to expect any of them
 * does no harm to a sound trace that lacks it. The ETM* registers are of a Cortex-A15's PTM.
 */
static const struct {
    enum aux_etm_register which;
    uint32_t values[UNIT_COUNT];
} defaults[] = {
    {AUX_TRCCONFIGR, {0x18c1, 0x18c1, 0x18c1}},
    {AUX_TRCIDR0, {0x28000ea1, 0x28000ea1, 0x28000ea1}},
    {AUX_TRCIDR1, {0x4100f403, 0x4100f420, 0x4100fff0}},
    {AUX_TRCIDR2, {0x488, 0x20001088, 0xc0001088}},
    {AUX_TRCIDR8, {0, 0, 0}},
    {AUX_TRCDEVARCH, {0, 0, 0x47705a13}},
    {AUX_ETMCR, {0}},
    {AUX_ETMCCER, {0x34c01ac2}},
    {AUX_ETMIDR, {0x411cf312}},
};

/* Whether it is of ETMv3 or PTM, whose registers come after those of ETMv4. */
static bool is_old(const struct aux_etm_source *source)
{
    return source->given >> AUX_ETMCR;
}

static bool is_assumed(const struct aux_etm_source *source, enum aux_etm_register which)
{
    return !aux_etm_source_has(source, which) && (which >= AUX_ETMCR) == is_old(source);
}

static struct aux_error *read_register(struct aux_etm_source *model, char *text)
{
    char *equals = strchr(text, '=');
    uint64_t value;
    if (!equals || !aux_parse_number(equals + 1, &value) || value > UINT32_MAX)
        return aux_error_create(AUX_ERROR_USAGE,
                                "--registers takes NAME=VALUE with 32 bits, as in "
                                "TRCCONFIGR=0xc1,TRCIDR2=0x1088, and not \"%s\"",
                                text);
    *equals = '\0';
    const enum aux_etm_register which = aux_etm_register_named(text);
    if (which > AUX_ETMIDR)
        return aux_error_create(AUX_ERROR_USAGE,
                                "--registers has no use for %s: it takes TRCCONFIGR, TRCTRACEIDR, "
                                "TRCIDR0, TRCIDR1, TRCIDR2, TRCIDR8 and TRCDEVARCH, or ETMCR, "
                                "ETMTRACEIDR, ETMCCER and ETMIDR",
                                text);
    aux_etm_source_set(model, which, (uint32_t)value);
    return NULL;
}

static void assume_unit(struct aux_etm_source *source, enum unit unit)
{
    for (size_t i = 0; i < AUX_COUNT(defaults); i++)
        if (is_assumed(source, defaults[i].which))
            source->registers[defaults[i].which] = defaults[i].values[unit];
    source->protocol = is_old(source) ? aux_etm_protocol_of_idr(source->registers[AUX_ETMIDR])
                       : source->registers[AUX_TRCDEVARCH] ? AUX_ETM_ETE
                                                           : AUX_ETM_V4;
}

static enum unit likeliest_unit(const struct aux_etm_source *model)
{
    return aux_etm_source_has(model, AUX_TRCDEVARCH) ? ETE_1_0 : ETM_4_0;
}

static struct aux_error *complete_model(struct aux_etm_source *model)
{
    if (is_old(model) && model->given % (1U << AUX_ETMCR))
        return aux_error_create(AUX_ERROR_USAGE,
                                "--registers mixes ETMv4's TRC* with the ETM* of ETMv3 and PTM");
    assume_unit(model, likeliest_unit(model));
    model->id = aux_etm_source_id(model);
    model->cpu = -1;
    return NULL;
}

static struct aux_error *read_framing(const char *name, struct aux_etm_sink *sink)
{
    for (size_t i = 0; i < AUX_COUNT(framing_names); i++)
        if (strcasecmp(name, framing_names[i]) == 0) {
            sink->framing = (enum aux_framing)i;
            return NULL;
        }
    return aux_error_create(AUX_ERROR_USAGE,
                            "--framing takes memory, port, dstream or none, and not \"%s\"", name);
}

struct aux_error *aux_etm_read_options(struct aux_etm_board *board,
                                       const struct aux_format_setup *setup)
{
    struct aux_etm_sink sink = {.framing = AUX_FRAMING_GUESS};
    if (setup->framing)
        AUX_TRY(read_framing(setup->framing, &sink));
    sink.is_guessed = !setup->framing;
    char *list = aux_arena_strdup(&board->arena, setup->registers ? setup->registers : "");
    board->model = aux_arena_alloc(&board->arena, sizeof *board->model);
    AUX_TRY_ALLOC(list && board->model && AUX_PUSH(&board->sinks, sink));
    char *rest;
    for (char *item = strtok_r(list, ", ", &rest); item; item = strtok_r(NULL, ", ", &rest))
        AUX_TRY(read_register(board->model, item));
    AUX_TRY(complete_model(board->model));
    aux_etm_board_set_clock(board, 0);
    return NULL;
}

struct aux_etm_source aux_etm_assume_source(const struct aux_etm_board *board, uint8_t id)
{
    struct aux_etm_source source = *board->model;
    if (id && source.id && id != source.id)
        source.protocol = AUX_ETM_NO_FLOW;
    source.id = id;
    return source;
}

/* An A-sync is 11 zeros in ETMv4, and 5 before it, and then 0x80. Frames start with an id. */
static bool starts_with_alignment_sync(struct aux_bytes start)
{
    size_t zeros = 0;
    while (zeros < AUX_MIN(start.size, AUX_FRAME_SIZE) && !start.data[zeros])
        zeros++;
    return (zeros == 11 || zeros == 5) && zeros < start.size && start.data[zeros] == 0x80;
}

/* In memory, frame syncs come only as barriers. */
static bool has_lone_frame_sync(struct aux_bytes start)
{
    for (size_t at = 0; at + AUX_FRAME_SIZE <= start.size; at += AUX_FRAME_SIZE)
        if (memcmp(start.data + at, aux_barrier_frame, AUX_FRAME_SIZE) != 0 &&
            memmem(start.data + at, AUX_MIN(AUX_FRAME_SIZE + 3, start.size - at), aux_barrier_frame,
                   sizeof(uint32_t)))
            return true;
    return false;
}

enum aux_framing aux_etm_guess_framing(struct aux_bytes start)
{
    enum {
        SAMPLE_SIZE = 64 << 10
    };
    start.size = AUX_MIN(start.size, SAMPLE_SIZE);
    if (starts_with_alignment_sync(start))
        return AUX_FRAMING_NONE;
    return has_lone_frame_sync(start) ? AUX_FRAMING_PORT : AUX_FRAMING_MEMORY;
}

/* Adds those of each source's first bytes to the count of each unit. */
static bool count_bad_packets(const struct aux_etm_board *board, struct aux_scratch *scratch,
                              size_t counts[UNIT_COUNT])
{
    AUX_EACH (each, &board->sources) {
        const struct aux_queue *queue = (*each)->queue;
        if (!queue)
            continue;
        AUX_EACH (stream, &queue->streams) {
            struct aux_bytes start = {0};
            if ((*stream)->size && !aux_stream_excerpt(*stream, 0, scratch, &start))
                return false;
            for (enum unit unit = 0; start.size && unit < UNIT_COUNT; unit++) {
                struct aux_etm_source trial = *board->model;
                assume_unit(&trial, unit);
                counts[unit] += aux_etm_source_count_bad_packets(&trial, start);
            }
        }
    }
    return true;
}

bool aux_etm_fit_defaults(struct aux_etm_board *board)
{
    if (is_old(board->model))
        return true;
    struct aux_scratch scratch = {0};
    size_t counts[UNIT_COUNT] = {0};
    const bool counted = count_bad_packets(board, &scratch, counts);
    free(scratch.items);
    enum unit best = likeliest_unit(board->model);
    for (enum unit unit = best; unit < UNIT_COUNT; unit++)
        best = counts[unit] < counts[best] ? unit : best;
    assume_unit(board->model, best);
    AUX_EACH (source, &board->sources)
        if ((*source)->decoder) {
            assume_unit(*source, best);
            aux_etm_source_reconfigure(*source);
        }
    return counted;
}

bool aux_etm_note_assumptions(const struct aux_etm_board *board, struct aux_queues *queues)
{
    struct aux_text options = {0};
    const char *separator = " --registers ";
    for (size_t i = 0; i < AUX_COUNT(defaults); i++)
        if (is_assumed(board->model, defaults[i].which) &&
            (defaults[i].which != AUX_TRCDEVARCH || board->model->protocol == AUX_ETM_ETE)) {
            aux_text_printf(&options, "%s%s=%#x", separator,
                            aux_etm_register_name(defaults[i].which),
                            board->model->registers[defaults[i].which]);
            separator = ",";
        }
    const struct aux_etm_sink *sink = &board->sinks.items[0];
    if (sink->is_guessed && sink->framing != AUX_FRAMING_GUESS)
        aux_text_printf(&options, " --framing %s", framing_names[sink->framing]);
    const bool noted =
        !options.count || aux_queues_note(queues, "defaults assumed:%s", aux_text_string(&options));
    const bool failed = options.failed;
    aux_text_deinit(&options);
    return noted && !failed;
}
