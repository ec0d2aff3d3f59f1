#include "data/frame.h"

#include "data/header.h"
#include "data/parse.h"
#include "data/swap.h"

enum {
    /* The kernel counts from 1, perf from 64 and simpleperf from 32768. */
    MAX_TYPE = 0xffff,
};

static const char *frame_payload(struct aux_bytes bytes, bool big_endian, struct aux_frame *frame)
{
    struct aux_cursor body = aux_record_body(frame->record);
    struct aux_section payload = {.offset = frame->record.size};
    if (frame->type == AUX_RECORD_AUXTRACE)
        payload.size = aux_cursor_number(&body, 8, big_endian);
    else if (frame->type == AUX_RECORD_HEADER_TRACING_DATA)
        payload.size = aux_cursor_number(&body, 4, big_endian);
    frame->payload = aux_section_bytes(payload, bytes);
    frame->size = aux_section_end(payload);
    return body.overrun ? "it is too short to give the size of its payload" : NULL;
}

const char *aux_frame_read(struct aux_bytes bytes, bool big_endian, struct aux_frame *frame)
{
    struct aux_cursor cursor = aux_cursor_over(bytes);
    struct perf_event_header header;
    header.type = (uint32_t)aux_cursor_number(&cursor, 4, big_endian);
    header.misc = (uint16_t)aux_cursor_number(&cursor, 2, big_endian);
    header.size = (uint16_t)aux_cursor_number(&cursor, 2, big_endian);
    *frame = (struct aux_frame){.size = sizeof header};
    if (cursor.overrun)
        return NULL;
    if (header.size < sizeof header)
        return "its size is less than that of a header";
    if (!header.type || header.type > MAX_TYPE)
        return "its type is impossible";
    *frame = (struct aux_frame){
        .type = header.type,
        .misc = header.misc,
        .size = header.size,
        .record = {bytes.data, AUX_MIN(header.size, bytes.size)},
        .record_whole = header.size <= bytes.size,
    };
    return frame->record_whole ? frame_payload(bytes, big_endian, frame) : NULL;
}
