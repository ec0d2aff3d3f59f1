#include "data/origin.h"

#include "base/cursor.h"
#include "data/attr.h"
#include "data/sample.h"

/* Sets of fields, each of which takes 8 bytes. <linux/perf_event.h> gives their order. */
enum {
    SAMPLE_BEFORE_ID = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
    TRAILER_FROM_ID = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | TRAILER_FROM_ID | PERF_SAMPLE_IDENTIFIER,
    ORIGIN_FIELDS = SAMPLE_BEFORE_ID | TRAILER_FIELDS,
};

bool aux_same_origin_layout(const struct aux_attr *a, const struct aux_attr *b)
{
    return !((a->attr.sample_type ^ b->attr.sample_type) & ORIGIN_FIELDS) &&
           a->attr.sample_id_all == b->attr.sample_id_all;
}

static void read_trailer(struct aux_cursor *cursor, uint64_t fields, struct aux_origin *origin)
{
    if (fields & PERF_SAMPLE_TID) {
        origin->pid = (int32_t)aux_cursor_u32(cursor);
        origin->tid = (int32_t)aux_cursor_u32(cursor);
    }
    if (fields & PERF_SAMPLE_TIME) {
        const uint64_t time = aux_cursor_u64(cursor);
        origin->time = time == UINT64_MAX ? 0 : time;
    }
    aux_cursor_take(cursor, aux_fields_size(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    if (fields & PERF_SAMPLE_CPU)
        origin->cpu = (int32_t)aux_cursor_u64(cursor);
}

static void set_event(const struct aux_recording *recording, const struct aux_attr *attr,
                      uint64_t id, struct aux_origin *origin)
{
    origin->attr = attr;
    origin->id = id;
    const struct aux_instance *instance = aux_recording_instance(recording, id);
    if (instance && instance->machine_pid) {
        origin->machine_pid = instance->machine_pid;
        origin->vcpu = instance->vcpu;
    }
}

/* All the events of a file keep their id in one place, so the first's fields find it. 0 if none. */
static uint64_t sample_id(uint64_t fields, struct aux_bytes body)
{
    struct aux_cursor cursor = aux_cursor_over(body);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        return aux_cursor_u64(&cursor);
    aux_cursor_take(&cursor, aux_fields_size(fields & SAMPLE_BEFORE_ID));
    return fields & PERF_SAMPLE_ID ? aux_cursor_u64(&cursor) : 0;
}

static uint64_t trailer_id(uint64_t fields, struct aux_bytes rest)
{
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return 0;
    const size_t from_end = fields & PERF_SAMPLE_IDENTIFIER
                                ? sizeof(uint64_t)
                                : aux_fields_size(fields & TRAILER_FROM_ID);
    struct aux_cursor cursor = aux_cursor_over(rest);
    aux_cursor_take(&cursor, rest.size >= from_end ? rest.size - from_end : UINT64_MAX);
    return aux_cursor_u64(&cursor);
}

/* The record of an event that we do not know can still be read if all events are laid out alike. */
static const struct aux_attr *layout_of(const struct aux_recording *recording,
                                        const struct aux_attr *attr)
{
    return attr || recording->mixed_layouts ? attr : recording->attrs.items[0];
}

const struct aux_attr *aux_sample_layout(const struct aux_recording *recording,
                                         struct aux_bytes body)
{
    if (!recording->attrs.count)
        return NULL;
    const uint64_t id = sample_id(recording->attrs.items[0]->attr.sample_type, body);
    return layout_of(recording, aux_attr_find(recording, id));
}

bool aux_sample_origin(const struct aux_recording *recording, struct aux_bytes body,
                       struct aux_record *record)
{
    if (!recording->attrs.count)
        return true;
    const uint64_t id = sample_id(recording->attrs.items[0]->attr.sample_type, body);
    const struct aux_attr *attr = aux_attr_find(recording, id);
    const struct aux_attr *layout = layout_of(recording, attr);
    if (!layout)
        return true;
    struct aux_sample sample;
    const bool whole = aux_sample_parse(layout, record->bytes, &sample);
    record->origin = sample.origin;
    set_event(recording, attr, id, &record->origin);
    if (!attr) /* Only the origin's fields are known to be laid out alike. */
        return body.size >= aux_fields_size(layout->attr.sample_type & ORIGIN_FIELDS);
    record->aux = sample.aux;
    return whole;
}

static bool is_zero(struct aux_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i])
            return false;
    return true;
}

uint64_t aux_trailer_fields(const struct aux_recording *recording, struct aux_bytes rest)
{
    if (!recording->attrs.count || !recording->attrs.items[0]->attr.sample_id_all)
        return 0;
    const uint64_t id = trailer_id(recording->attrs.items[0]->attr.sample_type, rest);
    const struct aux_attr *layout = layout_of(recording, aux_attr_find(recording, id));
    if (!layout || !layout->attr.sample_id_all)
        return 0;
    const uint64_t fields = layout->attr.sample_type & TRAILER_FIELDS;
    return aux_fields_size(fields) <= rest.size ? fields : 0;
}

static bool is_trailer(const struct aux_recording *recording, struct aux_bytes bytes)
{
    const uint64_t fields = aux_trailer_fields(recording, bytes);
    return aux_fields_size(fields) == bytes.size &&
           (!recording->mixed_layouts || trailer_id(fields, bytes));
}

struct aux_bytes aux_drop_stale_bytes(const struct aux_recording *recording, struct aux_bytes rest)
{
    if (is_trailer(recording, rest))
        return rest;
    const size_t most = AUX_MIN(rest.size, aux_fields_size(TRAILER_FIELDS));
    for (struct aux_bytes start = {rest.data, sizeof(uint64_t)}; start.size <= most;
         start.size += sizeof(uint64_t))
        if (is_trailer(recording, start))
            return start;
    return rest;
}

void aux_trailer_origin(const struct aux_recording *recording, struct aux_bytes rest,
                        struct aux_record *record)
{
    const uint64_t fields = aux_trailer_fields(recording, rest);
    if (!fields)
        return;
    const struct aux_bytes trailer = {rest.data + rest.size - aux_fields_size(fields),
                                      aux_fields_size(fields)};
    /* perf zeroes the trailers that it makes up. Zeros in a switch are the idle task on CPU 0. */
    if (is_zero(trailer) && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        return;
    struct aux_cursor cursor = aux_cursor_over(trailer);
    read_trailer(&cursor, fields, &record->origin);
    const uint64_t id = trailer_id(fields, rest);
    set_event(recording, aux_attr_find(recording, id), id, &record->origin);
}
