#include "data/writer.h"

#include "data/parse.h"
#include "data/write_header.h"
#include "data/write_stream.h"

#include <errno.h>
#include <unistd.h>

enum {
    COMPRESSION_ZSTD = 1,
    AUXTRACE_RECORD_SIZE = 48,
};

struct aux_data_writer {
    struct aux_data_stream stream;
    struct aux_data_description description;
    struct aux_text scratch;
    struct aux_text index; /* Where each AUXTRACE record lies. */
    bool started;
    size_t listed_events; /* How many of the events the start of the file holds. */
};

static bool is_pipe(const struct aux_data_writer *writer)
{
    return writer->stream.output.pipe_form;
}

static struct aux_error *put_scratch(struct aux_data_writer *writer)
{
    AUX_TRY_ALLOC(!writer->scratch.failed);
    const struct aux_bytes bytes = aux_text_bytes(&writer->scratch);
    writer->scratch.count = 0;
    return aux_data_stream_put(&writer->stream, bytes);
}

/* Like perf, this leaves out a feature that is too large for a record. */
static void put_feature_record(struct aux_text *bytes, unsigned feature, struct aux_bytes contents)
{
    if (contents.size > AUX_RECORD_MAX - sizeof(struct perf_event_header) - sizeof(uint64_t))
        return;
    const size_t start = aux_put_record_start(bytes, AUX_RECORD_HEADER_FEATURE, 0);
    aux_put_u64(bytes, feature);
    aux_put_bytes(bytes, contents);
    aux_put_record_end(bytes, start);
}

static void put_event_name(struct aux_text *bytes, const struct aux_kept_event *event)
{
    if (!event->ids.count || !*event->name.items)
        return;
    const size_t start = aux_put_record_start(bytes, AUX_RECORD_EVENT_UPDATE, 0);
    aux_put_u64(bytes, AUX_EVENT_UPDATE_NAME);
    aux_text_append(bytes, event->ids.items, sizeof(uint64_t));
    aux_put_bytes(bytes, aux_text_bytes(&event->name));
    aux_put_record_end(bytes, start);
}

static void describe_compression(struct aux_data_writer *writer)
{
    if (!writer->stream.zstd)
        return;
    const struct aux_data_totals *totals = &writer->stream.totals;
    struct aux_text *bytes = aux_description_feature(&writer->description, AUX_FEATURE_COMPRESSED);
    bytes->count = 0;
    aux_put_u32(bytes, 0); /* The version. */
    aux_put_u32(bytes, COMPRESSION_ZSTD);
    aux_put_u32(bytes, (uint32_t)writer->stream.output.compression_level);
    aux_put_u32(bytes,
                (uint32_t)(totals->before_compression / AUX_MAX(totals->after_compression, 1)));
    aux_put_u32(bytes, 2 * AUX_COMPRESSED_CHUNK); /* The room that a reader needs. */
}

/* What a reader needs most also goes first as records, in case the file is never finished. */
static void put_essentials(struct aux_data_writer *writer)
{
    static const unsigned essentials[] = {AUX_FEATURE_ARCH, AUX_FEATURE_CPUID,
                                          AUX_FEATURE_COMPRESSED};
    const struct aux_data_description *description = &writer->description;
    for (size_t i = 0; i < AUX_COUNT(essentials); i++)
        if (description->features[essentials[i]].count)
            put_feature_record(&writer->scratch, essentials[i],
                               aux_text_bytes(&description->features[essentials[i]]));
    AUX_EACH (event, &description->events)
        put_event_name(&writer->scratch, event);
}

static void put_file_start(struct aux_data_writer *writer)
{
    struct aux_header *header = &writer->description.header;
    struct aux_text *bytes = &writer->scratch;
    header->form = AUX_FORM_UNFINISHED;
    /* The first round finds the offsets that the second writes. */
    for (int round = 0; round < 2; round++) {
        bytes->count = 0;
        aux_put_file_header(bytes, header);
        aux_put_events(bytes, 0, &writer->description);
        header->data.offset = bytes->count;
    }
    writer->listed_events = writer->description.events.count;
}

static struct aux_error *start(struct aux_data_writer *writer)
{
    if (writer->started)
        return NULL;
    writer->started = true;
    describe_compression(writer);
    if (is_pipe(writer)) {
        aux_text_add(&writer->scratch, "PERFILE2");
        aux_put_u64(&writer->scratch, AUX_PIPE_HEADER_SIZE);
    } else {
        put_file_start(writer);
    }
    put_essentials(writer);
    return put_scratch(writer);
}

struct aux_error *aux_data_writer_create(const struct aux_data_output *output,
                                         struct aux_data_writer **result)
{
    struct aux_data_writer *writer = calloc(1, sizeof *writer);
    AUX_TRY_ALLOC(writer);
    struct aux_error *error = aux_data_stream_init(&writer->stream, output);
    if (error)
        aux_data_writer_destroy(writer);
    else
        *result = writer;
    return error;
}

void aux_data_writer_destroy(struct aux_data_writer *writer)
{
    if (!writer)
        return;
    aux_data_stream_deinit(&writer->stream);
    aux_description_deinit(&writer->description);
    aux_text_deinit(&writer->scratch);
    aux_text_deinit(&writer->index);
    free(writer);
}

struct aux_error *aux_data_add_event(struct aux_data_writer *writer,
                                     const struct aux_data_event *event)
{
    if (!is_pipe(writer))
        return aux_description_add_event(&writer->description, event);

    if (sizeof(struct perf_event_header) + event->attr.size + event->id_count * sizeof(uint64_t) >
        AUX_RECORD_MAX)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "an event has %zu ids, which is more than pipe form can hold; "
                                "write to a file",
                                event->id_count);
    AUX_TRY(start(writer));
    AUX_TRY(aux_description_add_event(&writer->description, event));
    const struct aux_kept_event *kept = &AUX_LAST(&writer->description.events);
    const size_t record = aux_put_record_start(&writer->scratch, AUX_RECORD_HEADER_ATTR, 0);
    aux_put_bytes(&writer->scratch, aux_text_bytes(&kept->attr));
    aux_put_bytes(&writer->scratch, aux_text_bytes(&kept->ids));
    aux_put_record_end(&writer->scratch, record);
    put_event_name(&writer->scratch, kept);
    return put_scratch(writer);
}

/* The feature is a run of records, except that perf leaves their type as 0. */
static struct aux_error *pipe_build_ids(struct aux_data_writer *writer, struct aux_bytes contents)
{
    struct aux_cursor cursor = aux_cursor_over(contents);
    for (;;) {
        const struct perf_event_header header = aux_record_header_read(&cursor);
        const struct aux_bytes body = aux_cursor_take(&cursor, header.size - sizeof header);
        if (cursor.overrun)
            return NULL;
        AUX_TRY(aux_data_write(writer, AUX_RECORD_HEADER_BUILD_ID, header.misc, body));
    }
}

static struct aux_error *pipe_tracing_data(struct aux_data_writer *writer, struct aux_bytes formats)
{
    const size_t padding = -formats.size % sizeof(uint64_t);
    const size_t record = aux_put_record_start(&writer->scratch, AUX_RECORD_HEADER_TRACING_DATA, 0);
    aux_put_u32(&writer->scratch, (uint32_t)(formats.size + padding));
    aux_put_record_end(&writer->scratch, record);
    aux_put_bytes(&writer->scratch, formats);
    aux_put_zeros(&writer->scratch, padding);
    return put_scratch(writer);
}

struct aux_error *aux_data_set_feature(struct aux_data_writer *writer, unsigned feature,
                                       struct aux_bytes contents)
{
    if (feature == AUX_FEATURE_AUXTRACE || feature == AUX_FEATURE_COMPRESSED ||
        feature >= AUX_FEATURE_BITS)
        return NULL;
    if (!is_pipe(writer)) {
        struct aux_text *bytes = aux_description_feature(&writer->description, feature);
        if (feature != AUX_FEATURE_BUILD_ID)
            bytes->count = 0;
        aux_put_bytes(bytes, contents);
        return bytes->failed ? aux_error_memory() : NULL;
    }
    AUX_TRY(start(writer));
    if (feature == AUX_FEATURE_BUILD_ID)
        return pipe_build_ids(writer, contents);
    if (feature == AUX_FEATURE_TRACING_DATA)
        return pipe_tracing_data(writer, contents);
    put_feature_record(&writer->scratch, feature, contents);
    return put_scratch(writer);
}

struct aux_error *aux_data_write_tracing_data(struct aux_data_writer *writer,
                                              struct aux_bytes formats)
{
    return aux_data_set_feature(writer, AUX_FEATURE_TRACING_DATA, formats);
}

struct aux_error *aux_data_add_build_id(struct aux_data_writer *writer, const char *path,
                                        const struct aux_build_id *id, bool kernel)
{
    struct aux_text entry = {0};
    aux_put_build_id(&entry, path, id, kernel);
    struct aux_error *error =
        entry.failed ? aux_error_memory()
                     : aux_data_set_feature(writer, AUX_FEATURE_BUILD_ID, aux_text_bytes(&entry));
    aux_text_deinit(&entry);
    return error;
}

struct aux_error *aux_data_write_record(struct aux_data_writer *writer, struct aux_bytes record)
{
    AUX_TRY(start(writer));
    if (aux_load_le(record.data, sizeof(uint32_t)) < AUX_RECORD_HEADER_ATTR)
        return aux_data_stream_pack(&writer->stream, record);
    return aux_data_stream_put(&writer->stream, record);
}

struct aux_error *aux_data_write(struct aux_data_writer *writer, uint32_t type, uint16_t misc,
                                 struct aux_bytes body)
{
    AUX_TRY(start(writer));
    if (body.size > AUX_RECORD_MAX - sizeof(struct perf_event_header))
        return aux_error_create(AUX_ERROR_UNSUPPORTED, "a record cannot hold %zu bytes", body.size);
    struct aux_text *bytes = &writer->scratch;
    aux_put_record_start(bytes, type, misc);
    aux_put_bytes(bytes, body);
    aux_put_record_end(bytes, 0);
    AUX_TRY_ALLOC(!bytes->failed);
    const struct aux_bytes record = aux_text_bytes(bytes);
    bytes->count = 0;
    return aux_data_write_record(writer, record);
}

struct aux_error *aux_data_write_buffer(struct aux_data_writer *writer,
                                        const struct aux_buffer_record *buffer,
                                        struct aux_bytes rest)
{
    AUX_TRY(start(writer));
    const size_t size = buffer->trace.size + rest.size;
    const size_t padding = -size % sizeof(uint64_t);
    struct aux_text *bytes = &writer->scratch;
    aux_put_record_start(bytes, AUX_RECORD_AUXTRACE, 0);
    aux_put_u64(bytes, size + padding);
    aux_put_u64(bytes, buffer->offset);
    aux_put_u64(bytes, buffer->reference);
    aux_put_u32(bytes, buffer->queue);
    aux_put_u32(bytes, (uint32_t)buffer->tid);
    aux_put_u32(bytes, (uint32_t)buffer->cpu);
    aux_put_record_end(bytes, 0);
    AUX_TRY(put_scratch(writer));
    if (!is_pipe(writer)) {
        aux_put_u64(&writer->index, writer->stream.totals.file_bytes - AUXTRACE_RECORD_SIZE);
        aux_put_u64(&writer->index, AUXTRACE_RECORD_SIZE);
    }
    AUX_TRY(aux_data_stream_put(&writer->stream, buffer->trace));
    AUX_TRY(aux_data_stream_put(&writer->stream, rest));
    writer->stream.totals.trace_bytes += size;
    aux_put_zeros(bytes, padding);
    return put_scratch(writer);
}

/* One write within a page, so that no death of ours can leave half of it. */
static struct aux_error *rewrite_header(struct aux_data_writer *writer)
{
    const struct aux_data_output *output = &writer->stream.output;
    aux_put_file_header(&writer->scratch, &writer->description.header);
    AUX_TRY_ALLOC(!writer->scratch.failed);
    const ssize_t written =
        pwrite(output->descriptor, writer->scratch.items, writer->scratch.count, 0);
    writer->scratch.count = 0;
    return written < 0 ? aux_error_system(errno, "cannot write %s", output->name) : NULL;
}

struct aux_error *aux_data_flush(struct aux_data_writer *writer)
{
    AUX_TRY(start(writer));
    AUX_TRY(aux_data_stream_flush(&writer->stream));
    struct aux_section *data = &writer->description.header.data;
    if (is_pipe(writer) || aux_section_end(*data) == writer->stream.totals.file_bytes)
        return NULL;
    data->size = writer->stream.totals.file_bytes - data->offset;
    return rewrite_header(writer);
}

static struct aux_error *write_features(struct aux_data_writer *writer)
{
    struct aux_data_description *description = &writer->description;
    describe_compression(writer);
    if (!aux_header_has(&description->header, AUX_FEATURE_EVENT_DESC))
        aux_put_event_desc(aux_description_feature(description, AUX_FEATURE_EVENT_DESC),
                           description);
    AUX_TRY_ALLOC(!writer->index.failed);
    if (writer->index.count) {
        struct aux_text *index = aux_description_feature(description, AUX_FEATURE_AUXTRACE);
        aux_put_u64(index, writer->index.count / AUX_SECTION_SIZE);
        aux_put_bytes(index, aux_text_bytes(&writer->index));
    }
    const uint64_t offset = writer->stream.totals.file_bytes;
    aux_put_features(&writer->scratch, offset, description);
    if (writer->listed_events < description->events.count)
        aux_put_events(&writer->scratch, offset, description);
    AUX_TRY(put_scratch(writer));
    return aux_data_stream_flush(&writer->stream);
}

struct aux_error *aux_data_finish(struct aux_data_writer *writer)
{
    AUX_TRY(aux_data_flush(writer));
    if (is_pipe(writer))
        return NULL;
    struct aux_header *header = &writer->description.header;
    if (!header->data.size) { /* That would mean that the file is unfinished. */
        AUX_TRY(aux_data_write(writer, AUX_RECORD_FINISHED_ROUND, 0, (struct aux_bytes){0}));
        AUX_TRY(aux_data_flush(writer));
    }
    struct aux_error *error = write_features(writer);
    if (!error) {
        header->form = AUX_FORM_FILE;
        return rewrite_header(writer);
    }
    /* Half of the features would pass for damaged records. The first error says the most. */
    (void)!ftruncate(writer->stream.output.descriptor, (off_t)aux_section_end(header->data));
    return error;
}

struct aux_data_totals aux_data_totals(const struct aux_data_writer *writer)
{
    return writer->stream.totals;
}
