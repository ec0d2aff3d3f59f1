/* The pass over the records, in the order of the file. */
#include "data/attr.h"
#include "data/buffer_index.h"
#include "data/decompress.h"
#include "data/feature.h"
#include "data/foreign.h"
#include "data/parse.h"
#include "data/tracepoint.h"
#include "data/warning.h"

#include <inttypes.h>

enum stream_state {
    STREAM_SOUND,
    STREAM_INTERRUPTED, /* Bytes of the file were skipped, and may have been part of the stream. */
    STREAM_ABANDONED,   /* A warning has said that the rest is lost. */
};

struct pass {
    struct aux_recording *recording;
    aux_record_visitor *visit;
    void *self;
    struct aux_decompressor decompressor;
    enum stream_state stream;
    uint64_t last_compressed; /* The offset of the latest compressed record. */
    bool cut;                 /* A warning has said that the records end early. */
};

static struct aux_error *read_time_conversion(struct aux_cursor *body, struct aux_timebase *base)
{
    const uint64_t shift = aux_cursor_u64(body);
    const uint64_t mult = aux_cursor_u64(body);
    const uint64_t zero = aux_cursor_u64(body);
    if (body->overrun)
        return aux_damage("it is too short");
    if (shift > 32 || mult > UINT32_MAX)
        return aux_damage("its shift or multiplier is too large");
    *base = (struct aux_timebase){.zero = zero, .mult = (uint32_t)mult, .shift = (uint8_t)shift};
    return NULL;
}

/* Takes in the records that describe the recording itself. */
static struct aux_error *absorb(struct aux_recording *recording, const struct aux_record *record)
{
    struct aux_cursor whole = aux_cursor_over(record->bytes);
    struct aux_cursor body = aux_record_body(record->bytes);
    switch (record->type) {
    case AUX_RECORD_HEADER_ATTR:
        return aux_attr_read_record(recording, &body);
    case AUX_RECORD_HEADER_EVENT_TYPE:
        return aux_attr_read_event_type(recording, &body);
    case AUX_RECORD_EVENT_UPDATE:
        return aux_attr_read_update(recording, &body);
    case AUX_RECORD_HEADER_FEATURE:
        return aux_feature_read_record(recording, &body);
    case AUX_RECORD_HEADER_BUILD_ID:
        return aux_feature_read_build_ids(recording, &whole);
    case AUX_RECORD_HEADER_TRACING_DATA:
        return aux_tracepoints_read(recording, record->tracing_data);
    case AUX_RECORD_ID_INDEX:
        return aux_attr_read_index(recording, &body);
    case AUX_RECORD_TIME_CONV:
        return read_time_conversion(&body, &recording->timebase);
    default:
        return NULL;
    }
}

static struct aux_error *deliver(struct pass *pass, const struct aux_frame *frame, uint64_t offset)
{
    struct aux_record record;
    const char *fault = aux_record_parse(pass->recording, frame, offset, &record);
    struct aux_error *error = fault ? aux_damage(fault) : absorb(pass->recording, &record);
    if (error)
        return aux_recording_tolerate(pass->recording, error, aux_record_name(frame->type),
                                      "record", offset);
    record.lasting = aux_bytes_hold(pass->recording->file, record.bytes.data);
    return pass->visit(pass->self, &record);
}

/* zstd refers back to all that came before, so the stream cannot be taken up again after damage. */
static struct aux_error *abandon_stream(struct pass *pass, struct aux_error *error)
{
    if (error->code != AUX_ERROR_INPUT)
        return error;
    pass->stream = STREAM_ABANDONED;
    struct aux_error *failure =
        aux_recording_warn(pass->recording,
                           "the compressed record at offset %#" PRIx64
                           " cannot be read (%s): the compressed records from there on are lost",
                           pass->last_compressed, error->message);
    aux_error_destroy(error);
    return failure;
}

static struct aux_error *unpack(struct pass *pass, const struct aux_frame *compressed,
                                uint64_t offset)
{
    if (pass->stream == STREAM_ABANDONED)
        return NULL;
    pass->last_compressed = offset;
    struct aux_error *error = pass->stream == STREAM_INTERRUPTED
                                  ? aux_damage("it depends on bytes that were skipped")
                                  : aux_decompressor_feed(&pass->decompressor, compressed);
    struct aux_frame frame;
    while (!error && !(error = aux_decompressor_next(&pass->decompressor, &frame)) && frame.type)
        AUX_TRY(deliver(pass, &frame, offset));
    return error ? abandon_stream(pass, error) : NULL;
}

/* Saves what it can of the record that the end of the file cuts. */
static struct aux_error *read_cut(struct pass *pass, const struct aux_frame *frame, uint64_t offset)
{
    if (!pass->cut)
        AUX_TRY(aux_recording_warn(pass->recording,
                                   "the file is truncated at offset %#zx, within the record at "
                                   "%#" PRIx64 ": what came after is lost",
                                   pass->recording->file.size, offset));
    pass->cut = true;
    if (frame->type == AUX_RECORD_AUXTRACE && frame->record_whole)
        return deliver(pass, frame, offset);
    return aux_is_compressed(frame->type) ? unpack(pass, frame, offset) : NULL;
}

/* Gives up the bytes from the damaged record at `offset` to the end of its stretch. */
static struct aux_error *skip_damage(struct pass *pass, const char *fault, uint64_t offset,
                                     uint64_t end)
{
    if (pass->decompressor.stream && pass->stream == STREAM_SOUND)
        pass->stream = STREAM_INTERRUPTED;
    if (end == aux_section_end(pass->recording->header.data))
        return aux_recording_warn(pass->recording,
                                  "the record at offset %#" PRIx64
                                  " is damaged (%s): the records from there on are lost",
                                  offset, fault);
    return aux_recording_warn(pass->recording,
                              "the record at offset %#" PRIx64 " is damaged (%s): %" PRIu64
                              " bytes are skipped, and reading goes on at %#" PRIx64
                              ", the next buffer in the AUX index",
                              offset, fault, end - offset, end);
}

/* Reads records that should run from `offset` to exactly `end`. The file may end sooner. */
static struct aux_error *read_stretch(struct pass *pass, uint64_t offset, uint64_t end)
{
    const struct aux_bytes file = pass->recording->file;
    while (offset < AUX_MIN(end, file.size)) {
        const struct aux_bytes rest =
            aux_section_bytes((struct aux_section){offset, end - offset}, file);
        struct aux_frame frame;
        const char *fault = aux_frame_read(rest, &frame);
        if (!frame.type && pass->recording->header.form == AUX_FORM_PIPE && aux_is_text(rest))
            return aux_recording_warn(pass->recording,
                                      "the text from offset %#" PRIx64 " to the end is ignored: "
                                      "keep perf's standard error apart from its output",
                                      offset);
        if (!fault && frame.size > end - offset)
            fault = "its size is too large";
        if (fault)
            return skip_damage(pass, fault, offset, end);
        if (frame.size > rest.size)
            return read_cut(pass, &frame, offset);

        AUX_TRY(deliver(pass, &frame, offset));
        if (aux_is_compressed(frame.type))
            AUX_TRY(unpack(pass, &frame, offset));
        offset += frame.size;
    }
    return NULL;
}

/* Each indexed buffer starts a stretch, so no damage, not even a wrong size, reaches past one. */
static struct aux_error *read_stretches(struct pass *pass, const aux_offsets *buffers)
{
    const struct aux_section data = pass->recording->header.data;
    uint64_t start = data.offset;
    for (size_t i = 0; i < buffers->count; i++) {
        AUX_TRY(read_stretch(pass, start, buffers->items[i]));
        start = buffers->items[i];
    }
    AUX_TRY(read_stretch(pass, start, aux_section_end(data)));
    if (pass->stream == STREAM_SOUND && !pass->cut && aux_decompressor_waits(&pass->decompressor))
        return abandon_stream(pass, aux_damage("the last record in it has no end"));
    return NULL;
}

struct aux_error *aux_recording_read(struct aux_recording *recording, aux_record_visitor *visit,
                                     void *self)
{
    const struct aux_header *header = &recording->header;
    struct pass pass = {
        .recording = recording,
        .visit = visit,
        .self = self,
        .cut =
            header->form == AUX_FORM_FILE && aux_section_end(header->data) > recording->file.size,
    };
    aux_offsets buffers = {0};
    struct aux_error *error = aux_buffer_index_read(recording, &buffers);
    if (!error)
        error = read_stretches(&pass, &buffers);
    free(buffers.items);
    aux_decompressor_deinit(&pass.decompressor);
    return error;
}
