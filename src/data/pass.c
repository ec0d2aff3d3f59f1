#include "data/pass.h"

#include "data/attr.h"
#include "data/buffer_index.h"
#include "data/feature.h"
#include "data/foreign.h"
#include "data/limits.h"
#include "data/parse.h"
#include "data/pipe.h"
#include "data/swap.h"
#include "data/tracepoint.h"
#include "data/warning.h"

#include <inttypes.h>

void aux_pass_deinit(struct aux_pass *pass)
{
    aux_decompressor_deinit(&pass->decompressor);
    free(pass->swapped);
}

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

    /* Older records end here. */
    const uint64_t cycles = aux_cursor_u64(body);
    const uint64_t mask = aux_cursor_u64(body);
    aux_cursor_u8(body);       /* cap_user_time_zero */
    if (aux_cursor_u8(body)) { /* cap_user_time_short */
        base->cycles = cycles;
        base->mask = mask;
    }
    return NULL;
}

/* Takes in what a record says of the recording itself. */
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
    case AUX_RECORD_AUXTRACE:
        return aux_limit_cpus(recording, record->buffer.cpu);
    default:
        return aux_limit_cpus(recording, record->origin.cpu);
    }
}

static struct aux_error *visit_frame(struct aux_pass *pass, const struct aux_frame *frame,
                                     uint64_t offset)
{
    struct aux_record record;
    const char *fault = aux_record_parse(pass->recording, frame, offset, &record);
    struct aux_error *error = fault ? aux_damage(fault) : NULL;
    if (!error && !pass->survey)
        error = absorb(pass->recording, &record);
    if (error)
        return aux_recording_tolerate(pass->recording, error, aux_record_name(frame->type),
                                      "record", offset);
    record.lasting = aux_bytes_hold(pass->file, record.bytes.data);
    record.in_place = offset != pass->last_compressed && !pass->recording->part_name;
    return pass->visit(pass->self, &record);
}

static struct aux_error *deliver(struct aux_pass *pass, const struct aux_frame *frame,
                                 uint64_t offset)
{
    if (AUX_LIKELY(!pass->recording->header.big_endian))
        return visit_frame(pass, frame, offset);
    if (!pass->swapped)
        pass->swapped = malloc(UINT16_MAX);
    AUX_TRY_ALLOC(pass->swapped);
    struct aux_frame swapped = *frame;
    swapped.record.data = memcpy(pass->swapped, frame->record.data, frame->record.size);
    return aux_swap_record(pass->recording, pass->swapped, frame->record.size)
               ? visit_frame(pass, &swapped, offset)
               : NULL;
}

/* zstd refers back to all that came before, so the stream cannot be taken up again after damage. */
static struct aux_error *abandon_stream(struct aux_pass *pass, struct aux_error *error)
{
    if (error->code != AUX_ERROR_INPUT)
        return error;
    pass->zstd = AUX_ZSTD_ABANDONED;
    struct aux_error *failure =
        aux_recording_warn(pass->recording,
                           "the compressed record at offset %#" PRIx64
                           " cannot be read (%s): the compressed records from there on are lost",
                           pass->last_compressed, error->message);
    aux_error_destroy(error);
    return failure;
}

static struct aux_error *unpack(struct aux_pass *pass, const struct aux_frame *compressed,
                                uint64_t offset)
{
    if (pass->zstd == AUX_ZSTD_ABANDONED)
        return NULL;
    pass->last_compressed = offset;
    pass->recording->packed += compressed->record.size;
    pass->decompressor.big_endian = pass->recording->header.big_endian;
    struct aux_error *error = pass->zstd == AUX_ZSTD_INTERRUPTED
                                  ? aux_damage("it depends on bytes that were skipped")
                                  : aux_decompressor_feed(&pass->decompressor, compressed);
    struct aux_frame frame;
    while (!error && !(error = aux_decompressor_next(&pass->decompressor, &frame)) && frame.type) {
        AUX_TRY(aux_limit_unpacked(pass->recording, &frame));
        AUX_TRY(deliver(pass, &frame, offset));
    }
    return error ? abandon_stream(pass, error) : NULL;
}

/* Saves what it can of the record that the end of the file cuts. */
static struct aux_error *read_cut(struct aux_pass *pass, const struct aux_frame *frame,
                                  uint64_t offset, uint64_t file_size)
{
    if (!pass->cut)
        AUX_TRY(aux_recording_warn(pass->recording,
                                   "the file is truncated at offset %#" PRIx64
                                   ", within the record at "
                                   "%#" PRIx64 ": what came after is lost",
                                   file_size, offset));
    pass->cut = pass->recording->cut_short = true;
    if (frame->type == AUX_RECORD_AUXTRACE && frame->record_whole)
        return deliver(pass, frame, offset);
    return aux_is_compressed(frame->type) ? unpack(pass, frame, offset) : NULL;
}

/* Gives up the bytes from the damaged record at `offset` to the end of its stretch. */
static struct aux_error *skip_damage(struct aux_pass *pass, const char *fault, uint64_t offset,
                                     uint64_t end)
{
    pass->offset = end;
    if (pass->decompressor.stream && pass->zstd == AUX_ZSTD_SOUND)
        pass->zstd = AUX_ZSTD_INTERRUPTED;
    if (end == pass->end)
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

static struct aux_error *read_whole(struct aux_pass *pass, const struct aux_frame *frame,
                                    uint64_t offset)
{
    AUX_TRY(deliver(pass, frame, offset));
    return aux_is_compressed(frame->type) ? unpack(pass, frame, offset) : NULL;
}

static struct aux_error *skip_text(struct aux_pass *pass, uint64_t offset)
{
    pass->offset = pass->end;
    return aux_recording_warn(pass->recording,
                              "the text from offset %#" PRIx64 " to the end is ignored: "
                              "keep perf's standard error apart from its output",
                              offset);
}

static const char *read_frame(const struct aux_pass *pass, struct aux_bytes bytes, uint64_t limit,
                              struct aux_frame *frame)
{
    const char *fault = aux_frame_read(bytes, pass->recording->header.big_endian, frame);
    return !fault && frame->size > limit - pass->offset ? "its size is too large" : fault;
}

struct aux_error *aux_pass_step(struct aux_pass *pass, uint64_t limit)
{
    const uint64_t offset = pass->offset;
    const struct aux_bytes rest =
        aux_section_bytes((struct aux_section){offset, limit - offset}, pass->file);
    struct aux_frame frame;
    const char *fault = read_frame(pass, rest, limit, &frame);
    if (!frame.type && pass->recording->header.form == AUX_FORM_PIPE && aux_is_text(rest))
        return skip_text(pass, offset);
    if (fault)
        return skip_damage(pass, fault, offset, limit);
    pass->offset += frame.size;
    return frame.size > rest.size ? read_cut(pass, &frame, offset, pass->file.size)
                                  : read_whole(pass, &frame, offset);
}

/* Reads on for as long as it is text. */
static struct aux_error *ends_in_text(struct aux_pipe *pipe, bool *result)
{
    while ((*result = aux_is_text(aux_pipe_bytes(pipe))) && !pipe->ended) {
        /* Two bytes stay, since fewer do not count as text. */
        aux_pipe_take(pipe, aux_pipe_bytes(pipe).size - 2);
        AUX_TRY(aux_pipe_wait(pipe, 3));
    }
    return NULL;
}

/* The wait for the payload moves the pipe's bytes, so the record is copied. */
static struct aux_error *read_with_payload(struct aux_pass *pass, struct aux_frame *frame,
                                           uint64_t offset)
{
    struct aux_pipe *pipe = pass->recording->pipe;
    uint8_t *copy = malloc(frame->record.size);
    AUX_TRY_ALLOC(copy);
    frame->record.data = memcpy(copy, frame->record.data, frame->record.size);
    const uint64_t size = frame->size - frame->record.size;
    struct aux_error *error = aux_pipe_spool(pipe, size, &frame->payload);
    if (!error) {
        error = frame->payload.size < size ? read_cut(pass, frame, offset, pipe->offset)
                                           : deliver(pass, frame, offset);
        if (frame->type != AUX_RECORD_AUXTRACE)
            aux_spool_release(&pipe->spool, frame->payload);
    }
    free(copy);
    return error;
}

static struct aux_error *step_in_pipe(struct aux_pass *pass, struct aux_pipe *pipe)
{
    const uint64_t offset = pass->offset;
    struct aux_frame frame;
    const char *fault = read_frame(pass, aux_pipe_bytes(pipe), pass->end, &frame);
    if (!fault && !frame.record_whole && !pipe->ended)
        return aux_pipe_wait(pipe, frame.size);
    bool text = false;
    if (!frame.type)
        AUX_TRY(ends_in_text(pipe, &text));
    if (text)
        return skip_text(pass, offset);
    if (fault)
        return skip_damage(pass, fault, offset, pass->end);

    pass->offset += frame.size;
    aux_pipe_take(pipe, frame.record_whole ? frame.record.size : aux_pipe_bytes(pipe).size);
    if (!frame.record_whole)
        return read_cut(pass, &frame, offset, pipe->offset);
    if (frame.size > frame.record.size)
        return read_with_payload(pass, &frame, offset);
    return read_whole(pass, &frame, offset);
}

static struct aux_error *read_pipe(struct aux_pass *pass)
{
    struct aux_pipe *pipe = pass->recording->pipe;
    aux_pipe_take(pipe, pass->offset);
    while (pass->offset == pipe->offset) {
        AUX_TRY(aux_pipe_wait(pipe, 1));
        if (!aux_pipe_bytes(pipe).size)
            break;
        AUX_TRY(step_in_pipe(pass, pipe));
    }
    pass->recording->size = pipe->offset + aux_pipe_bytes(pipe).size;
    return NULL;
}

static struct aux_error *read_until(struct aux_pass *pass, uint64_t limit)
{
    while (pass->offset < AUX_MIN(limit, pass->file.size))
        AUX_TRY(aux_pass_step(pass, limit));
    pass->offset = limit;
    return NULL;
}

/* Reading starts afresh at each indexed buffer, so no damage, not even a wrong size, passes one. */
static struct aux_error *read_file(struct aux_pass *pass)
{
    aux_offsets buffers = {0};
    struct aux_error *error = aux_buffer_index_read(pass->recording, &buffers);
    for (size_t i = 0; !error && i < buffers.count; i++)
        error = read_until(pass, buffers.items[i]);
    free(buffers.items);
    return error ? error : read_until(pass, pass->end);
}

struct aux_error *aux_pass_finish(struct aux_pass *pass)
{
    if (pass->zstd == AUX_ZSTD_SOUND && !pass->cut && aux_decompressor_waits(&pass->decompressor))
        return abandon_stream(pass, aux_damage("the last record in it has no end"));
    return NULL;
}

struct aux_error *aux_pass_main(struct aux_recording *recording, aux_record_visitor *visit,
                                void *self)
{
    const struct aux_header *header = &recording->header;
    struct aux_pass pass = {
        .recording = recording,
        .visit = visit,
        .self = self,
        .file = recording->file,
        .offset = header->data.offset,
        .end = aux_section_end(header->data),
    };
    pass.cut = header->form == AUX_FORM_FILE && pass.end > pass.file.size;
    struct aux_error *error = recording->streaming ? read_pipe(&pass) : read_file(&pass);
    if (!error)
        error = aux_pass_finish(&pass);
    aux_pass_deinit(&pass);
    return error;
}
