#include "record/ring.h"

#include "base/compiler.h"

enum {
    PRINT_SIZE = 4096 /* Enough to hold a timestamp, so that no two laps look the same. */
};

/* Of what lies between `start` and `end`, the part that the ring can still hold. */
static struct aux_ring_span span_of(struct aux_bytes ring, uint64_t start, uint64_t end)
{
    const size_t size = AUX_MIN(end - start, ring.size);
    if (!size)
        return (struct aux_ring_span){.offset = end};
    const size_t place = (end - size) % ring.size;
    const size_t first = AUX_MIN(size, ring.size - place);
    return (struct aux_ring_span){{{ring.data + place, first}, {ring.data, size - first}},
                                  .offset = end - size};
}

static uint64_t load_head(const __u64 *head)
{
    return __atomic_load_n(head, __ATOMIC_ACQUIRE);
}

static uint64_t end_of(const struct aux_ring_span *span)
{
    return span->offset + aux_ring_span_size(span);
}

struct aux_ring_span aux_ring_records(const struct aux_ring *ring)
{
    return span_of(ring->data, ring->control->data_tail, load_head(&ring->control->data_head));
}

void aux_ring_release_records(struct aux_ring *ring, const struct aux_ring_span *span)
{
    __atomic_store_n(&ring->control->data_tail, end_of(span), __ATOMIC_RELEASE);
}

struct aux_ring_span aux_ring_trace(const struct aux_ring *ring)
{
    return span_of(ring->aux, ring->control->aux_tail, load_head(&ring->control->aux_head));
}

void aux_ring_release_trace(struct aux_ring *ring, const struct aux_ring_span *span)
{
    __atomic_store_n(&ring->control->aux_tail, end_of(span), __ATOMIC_RELEASE);
}

/* Zeros hash to 0, so a new ring's print is right before it is ever taken. */
static uint64_t print_before(struct aux_bytes ring, size_t place)
{
    uint64_t print = 0;
    for (size_t back = AUX_MIN(ring.size, (size_t)PRINT_SIZE); back; back--)
        print = (print + ring.data[(place + ring.size - back) % ring.size]) * 0x100000001b3;
    return print;
}

/* A head that wraps hides whole laps, but a lap overwrites the bytes before the last head. */
static uint64_t unwrap_head(struct aux_ring *ring, uint64_t head)
{
    const size_t size = ring->aux.size;
    const size_t last = ring->aux_saved % size;
    const size_t place = head % size;
    const bool lapped = print_before(ring->aux, last) != ring->aux_print;
    ring->aux_print = print_before(ring->aux, place);
    return ring->aux_saved + (place + size - last) % size + (lapped ? size : 0);
}

struct aux_ring_span aux_ring_snapshot(struct aux_ring *ring, uint64_t limit)
{
    uint64_t head = load_head(&ring->control->aux_head);
    if (ring->aux_head_wraps && ring->aux.size)
        head = unwrap_head(ring, head);
    const uint64_t size = AUX_MIN(head - ring->aux_saved, limit);
    ring->aux_saved = head;
    return span_of(ring->aux, head - size, head);
}
