/* From the bytes of a record to its fields. */
#pragma once

#include "base/cursor.h"
#include "data/frame.h"
#include "data/recording.h"

static inline struct perf_event_header aux_record_header_read(struct aux_cursor *cursor)
{
    struct perf_event_header header;
    header.type = aux_cursor_u32(cursor);
    header.misc = aux_cursor_u16(cursor);
    header.size = aux_cursor_u16(cursor);
    return header;
}

/* A cursor over a record, placed after its header. */
static inline struct aux_cursor aux_record_body(struct aux_bytes record)
{
    struct aux_cursor cursor = aux_cursor_over(record);
    aux_cursor_take(&cursor, sizeof(struct perf_event_header));
    return cursor;
}

static inline bool aux_misc_is_guest(uint16_t misc)
{
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* Fills `record` from a frame whose record is whole. Returns NULL, or why it cannot. */
const char *aux_record_parse(const struct aux_recording *recording, const struct aux_frame *frame,
                             uint64_t file_offset, struct aux_record *record);

/* Points a kernel's record that has been parsed at a copy of its bytes. */
void aux_record_move(struct aux_record *record, const uint8_t *copy);
