#include "export/repipe.h"

#include "data/parse.h"
#include "data/sample.h"

void aux_repipe_deinit(struct aux_repipe *repipe)
{
    AUX_EACH (pending, &repipe->features)
        aux_text_deinit(&pending->contents);
    free(repipe->features.items);
}

static struct aux_error *keep_feature(struct aux_repipe *repipe, uint64_t feature,
                                      struct aux_bytes contents)
{
    /* An empty one marks the end of a pipe's features. */
    if (!contents.size || feature >= AUX_FEATURE_BITS)
        return NULL;
    AUX_TRY_ALLOC(
        AUX_PUSH(&repipe->features, (struct aux_pending_feature){.feature = (unsigned)feature}));
    struct aux_text *copy = &AUX_LAST(&repipe->features).contents;
    aux_put_bytes(copy, contents);
    return copy->failed ? aux_error_memory() : NULL;
}

struct aux_error *aux_repipe_take(struct aux_repipe *repipe, const struct aux_record *record,
                                  bool *taken)
{
    struct aux_cursor body = aux_record_body(record->bytes);
    *taken = true;
    switch (record->type) {
    case AUX_RECORD_HEADER_FEATURE: {
        const uint64_t feature = aux_cursor_u64(&body);
        return keep_feature(repipe, feature, aux_cursor_take(&body, aux_cursor_left(&body)));
    }
    case AUX_RECORD_HEADER_BUILD_ID:
        return keep_feature(repipe, AUX_FEATURE_BUILD_ID, record->bytes);
    case AUX_RECORD_HEADER_TRACING_DATA:
        return keep_feature(repipe, AUX_FEATURE_TRACING_DATA, record->tracing_data);
    case AUX_RECORD_EVENT_UPDATE: /* Until the events are written, a name goes with its event. */
        *taken = !repipe->started && aux_cursor_u64(&body) == AUX_EVENT_UPDATE_NAME;
        return NULL;
    case AUX_RECORD_HEADER_ATTR:
    case AUX_RECORD_HEADER_EVENT_TYPE:
    case AUX_RECORD_COMPRESSED:
    case AUX_RECORD_COMPRESSED2:
        return NULL;
    default:
        *taken = false;
        return NULL;
    }
}

struct aux_attr aux_repipe_event(const struct aux_repipe *repipe, const struct aux_attr *event)
{
    struct aux_attr result = *event;
    result.attr.sample_type |= repipe->added_fields;
    return result;
}

struct aux_error *aux_write_event(struct aux_data_writer *writer, const struct aux_attr *event)
{
    /* perf refuses an attr that is larger than its own, so the size grows only for what is set. */
    struct perf_event_attr known = event->attr;
    size_t size = event->bytes.size;
    while (size > sizeof known && !event->bytes.data[size - 1])
        size--;
    struct aux_text attr = {0};
    known.size = (uint32_t)(size > sizeof known ? event->bytes.size : sizeof known);
    aux_put_bytes(&attr, (struct aux_bytes){(const uint8_t *)&known, sizeof known});
    if (size > sizeof known)
        aux_put_bytes(
            &attr, (struct aux_bytes){event->bytes.data + sizeof known, known.size - sizeof known});
    const struct aux_data_event written = {aux_text_bytes(&attr), event->name,
                                           (const uint64_t *)event->ids.data,
                                           aux_word_count(event->ids)};
    struct aux_error *error =
        attr.failed ? aux_error_memory() : aux_data_add_event(writer, &written);
    aux_text_deinit(&attr);
    return error;
}

/* perf tells the version of CPU_TOPOLOGY by its size, so its record must not be padded. */
static struct aux_error *pipe_topology(struct aux_data_writer *writer, struct aux_bytes contents)
{
    const size_t size = sizeof(struct perf_event_header) + sizeof(uint64_t) + contents.size;
    if (size > AUX_RECORD_MAX)
        return NULL;
    const struct perf_event_header header = {AUX_RECORD_HEADER_FEATURE, 0, (uint16_t)size};
    struct aux_text record = {0};
    aux_text_append(&record, (const char *)&header, sizeof header);
    aux_put_u64(&record, AUX_FEATURE_CPU_TOPOLOGY);
    aux_put_bytes(&record, contents);
    struct aux_error *error =
        record.failed ? aux_error_memory() : aux_data_write_record(writer, aux_text_bytes(&record));
    aux_text_deinit(&record);
    return error;
}

static struct aux_error *write_feature(const struct aux_repipe *repipe, unsigned feature,
                                       struct aux_bytes contents)
{
    if (feature == AUX_FEATURE_CPU_TOPOLOGY && repipe->pipe_form)
        return pipe_topology(repipe->writer, contents);
    const bool stale = feature == AUX_FEATURE_EVENT_DESC || feature == AUX_FEATURE_DIR_FORMAT ||
                       (feature == AUX_FEATURE_SAMPLE_TIME && repipe->adds_samples);
    return stale ? NULL : aux_data_set_feature(repipe->writer, feature, contents);
}

struct aux_error *aux_repipe_describe(struct aux_repipe *repipe)
{
    const struct aux_recording *recording = repipe->recording;
    while (recording && repipe->events_written < recording->attrs.count) {
        const struct aux_attr event =
            aux_repipe_event(repipe, recording->attrs.items[repipe->events_written++]);
        AUX_TRY(aux_write_event(repipe->writer, &event));
    }
    if (recording && !repipe->started)
        AUX_EACH (section, &recording->features.sections)
            AUX_TRY(write_feature(repipe, section->feature, section->contents));
    repipe->started = true;
    AUX_EACH (pending, &repipe->features)
        AUX_TRY(write_feature(repipe, pending->feature, aux_text_bytes(&pending->contents)));
    AUX_EACH (pending, &repipe->features)
        aux_text_deinit(&pending->contents);
    repipe->features.count = 0;
    return NULL;
}
