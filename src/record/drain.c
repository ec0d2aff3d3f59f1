/*
 * A pass loads the AUX heads, then saves the records, then the trace. So wherever the file is cut,
 * the trace in it has the mappings and threads that it needs.
 */
#include "record/drain.h"

#include "data/parse.h"
#include "decode/bts/record.h"
#include "encode/formatter.h"
#include "record/preamble.h"

void aux_drain_deinit(struct aux_drain *drain)
{
    aux_archive_deinit(&drain->archive);
    free(drain->traces.items);
    aux_text_deinit(&drain->records);
    aux_survey_deinit(&drain->survey);
}

static struct aux_error *save_record(struct aux_drain *drain, uint32_t type, uint8_t *record,
                                     size_t size)
{
    struct aux_cursor body = aux_record_body((struct aux_bytes){record, size});
    aux_cursor_u64(&body);
    const uint64_t second = aux_cursor_u64(&body);
    if (type == PERF_RECORD_MMAP2)
        AUX_TRY(aux_archive_mmap(&drain->archive, record, size));
    else if (type == PERF_RECORD_LOST)
        drain->lost_records += second;
    else if (type == PERF_RECORD_AUX)
        drain->truncations += aux_cursor_u64(&body) & PERF_AUX_FLAG_TRUNCATED;
    return aux_data_write_record(drain->archive.writer, (struct aux_bytes){record, size});
}

static struct aux_error *save_records(struct aux_drain *drain, struct aux_text *records)
{
    AUX_TRY_ALLOC(!records->failed);
    struct aux_cursor cursor = aux_cursor_over(aux_text_bytes(records));
    records->count = 0;
    while (aux_cursor_left(&cursor)) {
        uint8_t *record = (uint8_t *)records->items + cursor.position;
        const struct perf_event_header header = aux_record_header_read(&cursor);
        aux_cursor_take(&cursor, header.size - sizeof header);
        if (cursor.overrun)
            return aux_error_create(AUX_ERROR_INPUT,
                                    "a ring of the trace unit holds a damaged record; the program "
                                    "may have written over it");
        AUX_TRY(save_record(drain, header.type, record, header.size));
    }
    return NULL;
}

/* A copy joins the record that straddles the end, and gives the ring back before the slow work. */
static struct aux_error *save_all_records(struct aux_drain *drain)
{
    AUX_TRY(save_records(drain, &drain->unit->records));
    AUX_EACH (ring, &drain->unit->rings) {
        const struct aux_ring_span span = aux_ring_records(*ring);
        aux_put_bytes(&drain->records, span.parts[0]);
        aux_put_bytes(&drain->records, span.parts[1]);
        aux_ring_release_records(*ring, &span);
        AUX_TRY(save_records(drain, &drain->records));
    }
    return aux_data_flush(drain->archive.writer);
}

static struct aux_error *save_traces(struct aux_drain *drain, bool release)
{
    const uint64_t reference = drain->unit->type->clock(drain->unit);
    for (size_t i = 0; i < drain->traces.count; i++) {
        struct aux_ring *ring = drain->unit->rings.items[i];
        const struct aux_ring_span *span = &drain->traces.items[i];
        if (!aux_ring_span_size(span))
            continue;
        /* The end of the ring is too short for one more record of BTS. */
        const size_t unused = drain->unit->trace_type == AUX_INFO_INTEL_BTS
                                  ? span->parts[0].size % AUX_BTS_RECORD_SIZE
                                  : 0;
        const struct aux_buffer_record buffer = {
            .trace = {span->parts[0].data, span->parts[0].size - unused},
            .offset = span->offset,
            .reference = reference,
            .queue = ring->queue,
            .tid = ring->tid,
            .cpu = ring->cpu,
        };
        AUX_TRY(aux_data_write_buffer(drain->archive.writer, &buffer, span->parts[1]));
        if (release)
            aux_ring_release_trace(ring, span);
    }
    return NULL;
}

static struct aux_error *save_pass(struct aux_drain *drain, bool release)
{
    struct aux_data_writer *writer = drain->archive.writer;
    const uint64_t before = aux_data_totals(writer).file_bytes;
    AUX_TRY(save_all_records(drain));
    AUX_TRY(save_traces(drain, release));
    drain->traces.count = 0;
    if (!drain->unit->unordered && aux_data_totals(writer).file_bytes != before)
        AUX_TRY(aux_data_write(writer, AUX_RECORD_FINISHED_ROUND, 0, (struct aux_bytes){0}));
    return aux_data_flush(writer);
}

struct aux_error *aux_drain_records(struct aux_drain *drain)
{
    return save_pass(drain, false);
}

struct aux_error *aux_drain_all(struct aux_drain *drain)
{
    AUX_EACH (ring, &drain->unit->rings)
        AUX_TRY_ALLOC(AUX_PUSH(&drain->traces, aux_ring_trace(*ring)));
    return save_pass(drain, true);
}

struct aux_error *aux_drain_mark(struct aux_drain *drain, const struct aux_mark *mark)
{
    return aux_write_note(drain->archive.writer, AUX_NOTE_MARK,
                          (struct aux_bytes){(const uint8_t *)mark, sizeof *mark});
}

struct aux_error *aux_drain_snapshot(struct aux_drain *drain, uint64_t limit,
                                     struct aux_snapshot *snapshot)
{
    if (drain->unit->trace_type == AUX_INFO_CS_ETM)
        limit = AUX_MAX(limit - limit % AUX_FORMATTER_FRAME, AUX_FORMATTER_FRAME);
    AUX_EACH (ring, &drain->unit->rings) {
        const uint64_t last_end = (*ring)->aux_saved;
        const struct aux_ring_span span = aux_ring_snapshot(*ring, limit);
        AUX_TRY_ALLOC(AUX_PUSH(&drain->traces, span));
        snapshot->bytes += aux_ring_span_size(&span);
        struct aux_trace_start start;
        AUX_TRY(aux_survey_span(&drain->survey, drain->unit, &span, &start));
        const uint64_t time = start.time;
        if (time && (!snapshot->first_time || time < snapshot->first_time))
            snapshot->first_time = time;
        if (span.offset != last_end)
            drain->whole_time = AUX_MAX(drain->whole_time, time);
        snapshot->unsynced += start.unsynced;
    }
    snapshot->whole_time = drain->whole_time;
    AUX_TRY(aux_drain_mark(drain, &snapshot->mark));
    return save_pass(drain, false);
}
