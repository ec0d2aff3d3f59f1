#include "decode/bts/bts.h"

#include "data/attr.h"
#include "decode/bts/record.h"
#include "decode/bts/walk.h"
#include "queue/setup.h"

#include <inttypes.h>

enum {
    /* Of AUXTRACE_INFO, between the PMU's type and the snapshot mode. No record has a time. */
    CLOCK_WORDS = 4,
    SEGMENT_RECORDS = 2048,
};

static struct aux_error *create(const struct aux_format_setup *setup, struct aux_decoder **decoder)
{
    if (!setup->recording)
        return aux_error_create(AUX_ERROR_USAGE, "Intel BTS is read only from a perf.data");
    struct aux_cursor cursor = aux_cursor_over(setup->details);
    const struct aux_attr *event = aux_attr_of_type(setup->recording, aux_cursor_u64(&cursor));
    aux_cursor_take_array(&cursor, CLOCK_WORDS, sizeof(uint64_t));
    const bool snapshots = aux_cursor_u64(&cursor);
    if (cursor.overrun)
        return aux_damaged_info(setup->recording, "is too short");
    if (!event)
        return aux_damaged_info(setup->recording, "names an event that the file lacks");
    *decoder = malloc(sizeof **decoder);
    AUX_TRY_ALLOC(*decoder);
    **decoder =
        (struct aux_decoder){.format = &aux_bts_format, .attr = event, .snapshots = snapshots};
    return NULL;
}

static void destroy(struct aux_decoder *decoder)
{
    free(decoder);
}

static void describe(const struct aux_decoder *decoder, struct aux_text *text)
{
    (void)decoder;
    aux_text_add(text, "no clock");
}

static const uint8_t *find_sync(const struct aux_decoder *decoder, const uint8_t *from,
                                const uint8_t *before, const uint8_t *limit)
{
    (void)decoder;
    (void)limit;
    for (; before - from >= AUX_BTS_RECORD_SIZE; from += AUX_BTS_RECORD_SIZE)
        if (!aux_bts_is_padding(aux_bts_record_at(from)))
            return from;
    return NULL;
}

static uint64_t start_ticks(const struct aux_decoder *decoder, const struct aux_segment *segment)
{
    (void)decoder;
    (void)segment;
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the interface is for all formats. */
static size_t list_packet(const struct aux_decoder *decoder, struct aux_bytes bytes,
                          uint64_t *state, struct aux_text *text)
{
    (void)decoder;
    (void)state;
    if (bytes.size < AUX_BTS_RECORD_SIZE) {
        aux_text_add(text, "Bad record!");
        return bytes.size;
    }
    const struct aux_bts_record record = aux_bts_record_at(bytes.data);
    aux_text_printf(text, "%" PRIx64 " -> %" PRIx64 " %s", record.from, record.to,
                    record.flags & AUX_BTS_PREDICTED ? "pred" : "miss");
    return AUX_BTS_RECORD_SIZE;
}

const struct aux_format aux_bts_format = {
    .type = 2,
    .name = "bts",
    .title = "Intel BTS",
    .create = create,
    .destroy = destroy,
    .describe = describe,
    .find_sync = find_sync,
    .sync_stride = (size_t)SEGMENT_RECORDS * AUX_BTS_RECORD_SIZE,
    .record_size = AUX_BTS_RECORD_SIZE,
    .start_ticks = start_ticks,
    .walker_size = sizeof(struct aux_bts_walker),
    .begin = aux_bts_begin,
    .walk = aux_bts_walk,
    .list_packet = list_packet,
};
