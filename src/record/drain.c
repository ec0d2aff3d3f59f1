/*
 * A pass loads the AUX heads, then saves the records, then the trace. So wherever the file is cut,
 * the trace in it has the mappings and threads that it needs.
 */
#include "record/drain.h"

#include "data/parse.h"
#include "decode/bts/record.h"
#include "decode/pt/psb.h"
#include "record/preamble.h"

void aux_drain_deinit(struct aux_drain *drain)
{
    aux_archive_deinit(&drain->archive);
    free(drain->traces.items);
    aux_text_deinit(&drain->records);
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

/* The TSC of the first PSB+ that has one, or 0. */
static uint64_t first_tsc(struct aux_bytes trace)
{
    if (!trace.size)
        return 0;
    struct aux_pt_reader reader = {.at = trace.data, .end = trace.data + trace.size};
    uint64_t tsc = 0;
    while (!tsc && (reader.at = aux_pt_find_psb(reader.at, reader.end, reader.end)))
        tsc = aux_pt_read_psb(&reader).tsc;
    return tsc;
}

/* When decoding can start, or 0. Of the formats, only Intel PT has a clock that converts. */
static uint64_t first_time(struct aux_unit *unit, const struct aux_ring_span *span)
{
    const uint64_t tsc_mask = (UINT64_C(1) << 56) - 1; /* A TSC packet has no more bits. */
    if (unit->trace_type != AUX_INFO_INTEL_PT || !unit->timebase.mult)
        return 0;
    uint64_t tsc = first_tsc(span->parts[0]);
    if (!tsc)
        tsc = first_tsc(span->parts[1]);
    const uint64_t now = unit->type->clock(unit);
    return tsc ? aux_ticks_to_time(&unit->timebase, now - ((now - tsc) & tsc_mask)) : 0;
}

static bool has_psb(const uint8_t *trace, size_t size)
{
    return size && aux_pt_find_psb(trace, trace + size, trace + size);
}

static bool lacks_sync(const struct aux_unit *unit, const struct aux_ring_span *span)
{
    const struct aux_bytes *parts = span->parts;
    if (unit->trace_type != AUX_INFO_INTEL_PT || !parts[0].size)
        return false;
    /* A PSB may straddle the end of the ring. */
    uint8_t seam[64];
    const size_t before = AUX_MIN(parts[0].size, sizeof seam / 2);
    const size_t after = AUX_MIN(parts[1].size, sizeof seam / 2);
    memcpy(seam, parts[0].data + parts[0].size - before, before);
    memcpy(seam + before, parts[1].data, after);
    return !has_psb(parts[0].data, parts[0].size) && !has_psb(parts[1].data, parts[1].size) &&
           !has_psb(seam, before + after);
}

struct aux_error *aux_drain_snapshot(struct aux_drain *drain, uint64_t limit,
                                     struct aux_snapshot *snapshot)
{
    AUX_EACH (ring, &drain->unit->rings) {
        const uint64_t last_end = (*ring)->aux_saved;
        const struct aux_ring_span span = aux_ring_snapshot(*ring, limit);
        AUX_TRY_ALLOC(AUX_PUSH(&drain->traces, span));
        snapshot->bytes += aux_ring_span_size(&span);
        const uint64_t time = first_time(drain->unit, &span);
        if (time && (!snapshot->first_time || time < snapshot->first_time))
            snapshot->first_time = time;
        if (span.offset != last_end)
            drain->whole_time = AUX_MAX(drain->whole_time, time);
        snapshot->unsynced += lacks_sync(drain->unit, &span);
    }
    snapshot->whole_time = drain->whole_time;
    const struct aux_bytes mark = {(const uint8_t *)&snapshot->mark, sizeof snapshot->mark};
    AUX_TRY(aux_write_note(drain->archive.writer, AUX_NOTE_MARK, mark));
    return save_pass(drain, false);
}
