#include "decode/etm/metadata.h"

#include "base/cursor.h"
#include "data/attr.h"
#include "queue/setup.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LATEST_VERSION = 2,
    /* Words of a CPU's block that are not among our registers. */
    AUTHSTATUS = AUX_ETM_REGISTER_COUNT,
    TIME_SOURCE,
    VIRTUAL_COUNTER = 1, /* The TIME_SOURCE that the kernel's clock reads too. */
};

/* The words of a CPU's block, after its magic number and its CPU. */
struct layout {
    uint64_t magic;
    enum aux_etm_protocol protocol;
    uint8_t needed; /* Version 0 has this many words, and no count. */
    uint8_t known;
    uint8_t words[9];
};

static const struct layout layouts[] = {
    {0x3030303030303030, AUX_ETM_V3, 4, 4, {AUX_ETMCR, AUX_ETMTRACEIDR, AUX_ETMCCER, AUX_ETMIDR}},
    {0x4040404040404040,
     AUX_ETM_V4,
     7,
     8,
     {AUX_TRCCONFIGR, AUX_TRCTRACEIDR, AUX_TRCIDR0, AUX_TRCIDR1, AUX_TRCIDR2, AUX_TRCIDR8,
      AUTHSTATUS, TIME_SOURCE}},
    {0x5050505050505050,
     AUX_ETM_ETE,
     8,
     9,
     {AUX_TRCCONFIGR, AUX_TRCTRACEIDR, AUX_TRCIDR0, AUX_TRCIDR1, AUX_TRCIDR2, AUX_TRCIDR8,
      AUTHSTATUS, AUX_TRCDEVARCH, TIME_SOURCE}},
};

static const struct layout *layout_of(uint64_t magic)
{
    for (size_t i = 0; i < AUX_COUNT(layouts); i++)
        if (layouts[i].magic == magic)
            return &layouts[i];
    return NULL;
}

static void read_words(const struct layout *layout, struct aux_bytes words,
                       struct aux_etm_source *source)
{
    for (size_t i = 0; i < AUX_MIN(layout->known, words.size / sizeof(uint64_t)); i++) {
        const uint64_t word = aux_word_at(words, i);
        if (layout->words[i] == TIME_SOURCE)
            source->has_kernel_time = word == VIRTUAL_COUNTER;
        else if (layout->words[i] != AUTHSTATUS)
            aux_etm_source_set(source, layout->words[i], (uint32_t)word);
    }
    source->protocol = layout->protocol == AUX_ETM_V3
                           ? aux_etm_protocol_of_idr(source->registers[AUX_ETMIDR])
                           : layout->protocol;
    source->id = aux_etm_source_id(source);
}

/* A block of a kind that is new to us has a count, so it costs only the trace of its own CPU. */
static struct aux_error *read_source(struct aux_etm_board *board,
                                     const struct aux_recording *recording,
                                     struct aux_cursor *cursor, uint64_t version)
{
    const struct layout *layout = layout_of(aux_cursor_u64(cursor));
    const uint64_t cpu = aux_cursor_u64(cursor);
    const uint64_t count = version ? aux_cursor_u64(cursor) : layout ? layout->needed : 0;
    const struct aux_bytes words = aux_cursor_take_array(cursor, count, sizeof(uint64_t));
    if (cursor->overrun || (layout && count < layout->needed))
        return aux_damaged_info(recording, "is too short");
    if (cpu > INT32_MAX || (!layout && !version))
        return aux_damaged_info(recording, "describes no trace source where one is due");

    char name[16];
    snprintf(name, sizeof name, "cpu %d", (int32_t)cpu);
    struct aux_etm_source source = {.name = name, .cpu = (int32_t)cpu, .names_threads = true};
    if (layout)
        read_words(layout, words, &source);
    return aux_etm_board_add(board, &source);
}

/* Before FEAT_TRF, nothing ties a trace's timestamps to the counter that TIME_CONV is of. */
static void read_clock(struct aux_etm_board *board, const struct aux_recording *recording)
{
    bool usable = !board->ignores_clock && board->decoder.attr->attr.sample_type & PERF_SAMPLE_TIME;
    AUX_EACH (source, &board->sources)
        usable &= (*source)->cpu < 0 || (aux_etm_source_has_timestamps(*source) &&
                                         ((*source)->has_kernel_time || board->trusts_clock));
    board->decoder.timebase = usable ? recording->timebase : (struct aux_timebase){0};
}

struct aux_error *aux_etm_read_metadata(struct aux_etm_board *board,
                                        const struct aux_format_setup *setup)
{
    const struct aux_recording *recording = setup->recording;
    struct aux_cursor cursor = aux_cursor_over(setup->details);
    const uint64_t version = aux_cursor_u64(&cursor);
    const uint64_t type_and_count = aux_cursor_u64(&cursor);
    board->decoder.snapshots = aux_cursor_u64(&cursor);
    if (cursor.overrun)
        return aux_damaged_info(recording, "is too short");
    if (version > LATEST_VERSION)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s has CoreSight metadata of version %" PRIu64
                                ", and this auxtrace reads up to version %d; use a newer auxtrace",
                                recording->name, version, LATEST_VERSION);
    board->decoder.attr = aux_attr_of_type(recording, type_and_count >> 32);
    if (!board->decoder.attr)
        return aux_damaged_info(recording, "names an event that the file lacks");
    for (uint32_t i = 0; i < (uint32_t)type_and_count; i++)
        AUX_TRY(read_source(board, recording, &cursor, version));
    board->decoder.per_cpu = aux_event_is_per_cpu(recording, board->decoder.attr);
    read_clock(board, recording);
    return NULL;
}

/* The word is laid out in Linux's coresight-pmu.h. From version 0.1 on, it names the sink too. */
static struct aux_error *take_hardware_id(struct aux_etm_board *board,
                                          const struct aux_recording *recording,
                                          const struct aux_record *record)
{
    const uint64_t word = record->hardware_id;
    const unsigned major = (unsigned)(word >> 60), minor = word >> 56 & 0xf;
    if (major)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s gives trace ids in version %u of AUX_OUTPUT_HW_ID, and this "
                                "auxtrace reads version 0; use a newer auxtrace",
                                recording->name, major);
    struct aux_etm_source *source =
        aux_etm_source_of_cpu(board, aux_origin_cpu(recording, &record->origin));
    if (!source)
        return NULL;
    source->id = word & 0x7f;
    source->sink = minor ? (uint32_t)(word >> 8) : 0;
    source->is_announced = board->has_announced_ids = true;
    return NULL;
}

struct aux_error *aux_etm_see_record(struct aux_decoder *decoder,
                                     const struct aux_recording *recording,
                                     const struct aux_record *record)
{
    struct aux_etm_board *board = aux_etm_board_of(decoder);
    if (record->type == AUX_RECORD_AUXTRACE)
        decoder->per_cpu = record->buffer.cpu >= 0;
    else if (record->type == AUX_RECORD_TIME_CONV)
        read_clock(board, recording);
    else if (record->type == PERF_RECORD_AUX_OUTPUT_HW_ID)
        return take_hardware_id(board, recording, record);
    return NULL;
}
