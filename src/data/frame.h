/* Where one record ends and the next starts. */
#pragma once

#include "data/record.h"

struct aux_frame {
    uint32_t type; /* Zero if the bytes end within the header. */
    uint16_t misc;
    /* The distance to the next record. If the bytes end sooner, it is more than their size. */
    uint64_t size;
    /* Each as far as the bytes go. Only AUXTRACE and TRACING_DATA are followed by a payload. */
    struct aux_bytes record, payload;
    bool record_whole;
};

/* Frames the record that starts `bytes`, and reads no payload. Returns NULL, or why it cannot. */
const char *aux_frame_read(struct aux_bytes bytes, bool big_endian, struct aux_frame *frame);
