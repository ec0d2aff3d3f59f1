#include "data/buffer_index.h"

#include "base/cursor.h"
#include "data/frame.h"

static bool is_buffer(const struct aux_recording *recording, struct aux_section entry)
{
    const struct aux_section data = recording->header.data;
    struct aux_frame frame;
    return entry.offset >= data.offset && entry.offset < aux_section_end(data) &&
           !aux_frame_read(aux_section_bytes(entry, recording->file), recording->header.big_endian,
                           &frame) &&
           frame.type == AUX_RECORD_AUXTRACE && frame.record_whole;
}

static int compare_offsets(const void *a, const void *b)
{
    return AUX_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct aux_error *aux_buffer_index_read(const struct aux_recording *recording, aux_offsets *offsets)
{
    const struct aux_section index = recording->buffer_index;
    struct aux_cursor cursor = aux_cursor_over(aux_section_bytes(index, recording->file));
    /* perf puts a count before the entries, and simpleperf does not. */
    aux_cursor_take(&cursor, index.size % AUX_SECTION_SIZE);
    for (;;) {
        const struct aux_section entry = aux_section_read(&cursor, recording->header.big_endian);
        if (cursor.overrun)
            break;
        if (is_buffer(recording, entry))
            AUX_TRY_ALLOC(AUX_PUSH(offsets, entry.offset));
    }
    AUX_SORT(offsets, compare_offsets);
    return NULL;
}
