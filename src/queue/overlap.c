#include "queue/overlap.h"

size_t aux_possible_padding(struct aux_bytes buffer)
{
    size_t padding = 0;
    while (padding < AUX_MIN(buffer.size, AUX_BUFFER_ALIGNMENT - 1) &&
           buffer.data[buffer.size - 1 - padding] == 0)
        padding++;
    return padding;
}

/* The trace from its first sync point on. It is empty if there is none. */
static struct aux_bytes from_sync(const struct aux_decoder *decoder, struct aux_bytes trace)
{
    const uint8_t *const end = trace.data + trace.size;
    const uint8_t *const sync = decoder->format->find_sync(decoder, trace.data, end, end);
    return sync ? (struct aux_bytes){sync, (size_t)(end - sync)} : (struct aux_bytes){0};
}

/* A loop makes near matches at every turn, and comparing each in full would be quadratic. */
static size_t longest_by_hash(struct aux_bytes earlier, struct aux_bytes later, size_t unit)
{
    const uint64_t base = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t start_hash = 0, end_hash = 0, power = 1;
    size_t longest = 0;
    for (size_t size = 1; size <= AUX_MIN(earlier.size, later.size); size++) {
        start_hash = start_hash * base + later.data[size - 1];
        end_hash += power * earlier.data[earlier.size - size];
        power *= base;
        if (start_hash == end_hash && size % unit == 0)
            longest = size;
    }
    return longest;
}

/*
 * The longest end of `earlier` that `later` starts with, in whole `unit`s. Most often the first
 * place that starts alike is the one, or there is none, and that spares the hashing.
 */
static size_t longest_overlap(struct aux_bytes earlier, struct aux_bytes later, size_t unit)
{
    const uint8_t *const end = earlier.data + earlier.size;
    const size_t least = unit > 1 ? unit : AUX_SYNC_SIZE;
    const size_t most = AUX_MIN(earlier.size, later.size);
    const uint8_t *const first = most < least ? NULL : memmem(end - most, most, later.data, least);
    if (!first)
        return 0;
    const struct aux_bytes rest = {first, (size_t)(end - first)};
    if (rest.size % unit == 0 && memcmp(rest.data, later.data, rest.size) == 0)
        return rest.size;
    const size_t longest = longest_by_hash(rest, later, unit);
    return longest >= least && memcmp(end - longest, later.data, longest) == 0 ? longest : 0;
}

/*
 * If they overlap, the first sync point of one is in the other too, and from there on all that is
 * left of `earlier` is the same in both. That is the first of `later`, unless it reaches back
 * further, as a larger sample does.
 */
struct aux_overlap aux_find_overlap(const struct aux_decoder *decoder, struct aux_bytes earlier,
                                    struct aux_bytes later)
{
    const size_t record_size = decoder->format->record_size;
    const size_t padding = record_size ? 0 : aux_possible_padding(earlier);
    earlier.size -= padding;
    if (!earlier.size || !later.size)
        return (struct aux_overlap){0};
    if (decoder->format->sync_stride) {
        const size_t repeated = longest_overlap(earlier, later, AUX_MAX(record_size, 1));
        return (struct aux_overlap){repeated, repeated ? padding : 0};
    }
    const struct aux_bytes tail = from_sync(decoder, earlier);
    const struct aux_bytes head = from_sync(decoder, later);
    if (tail.size < AUX_SYNC_SIZE || !head.size)
        return (struct aux_overlap){0};
    const size_t repeated = longest_overlap(tail, head, 1);
    if (repeated)
        return (struct aux_overlap){later.size - head.size + repeated, padding};
    const uint8_t *const copy = memmem(head.data, head.size, tail.data, tail.size);
    return copy ? (struct aux_overlap){(size_t)(copy - later.data) + tail.size, padding}
                : (struct aux_overlap){0};
}
