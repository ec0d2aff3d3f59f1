#include "queue/overlap.h"

/*
 * If they overlap, the first sync point of `later` is in `earlier` too, and from there on all that
 * is left of `earlier` is the same in both.
 */
struct aux_overlap aux_find_overlap(const struct aux_format *format, struct aux_bytes earlier,
                                    struct aux_bytes later)
{
    const struct aux_overlap none = {0};
    if (!earlier.size)
        return none;
    const uint8_t *const later_end = later.data + later.size;
    const uint8_t *const anchor = format->find_sync(later.data, later_end, later_end);
    if (!anchor)
        return none;

    size_t padding = 0;
    while (padding < AUX_MIN(earlier.size, AUX_BUFFER_ALIGNMENT - 1) &&
           earlier.data[earlier.size - 1 - padding] == 0)
        padding++;
    const uint8_t *const end = earlier.data + earlier.size - padding;
    for (const uint8_t *sync = earlier.data; (sync = format->find_sync(sync, end, end)); sync++) {
        const size_t size = (size_t)(end - sync);
        if (size >= AUX_SYNC_SIZE && size <= (size_t)(later_end - anchor) &&
            memcmp(sync, anchor, size) == 0)
            return (struct aux_overlap){(size_t)(anchor - later.data) + size, padding};
    }
    return none;
}
