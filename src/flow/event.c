#include "flow/event.h"

void aux_batch_deinit(struct aux_batch *batch)
{
    free(batch->events.items);
    free(batch->stints.items);
    free(batch->annexes.items);
    free(batch->words.items);
}

void aux_batch_clear(struct aux_batch *batch)
{
    batch->events.count = batch->stints.count = batch->annexes.count = batch->words.count = 0;
    batch->has_gaps = false;
}

size_t aux_batch_bytes(const struct aux_batch *batch)
{
    return sizeof *batch + batch->events.capacity * sizeof *batch->events.items +
           batch->stints.capacity * sizeof *batch->stints.items +
           batch->annexes.capacity * sizeof *batch->annexes.items +
           batch->words.capacity * sizeof *batch->words.items;
}

struct aux_annex *aux_batch_annex(struct aux_batch *batch, struct aux_event *event)
{
    if (!event->annex) {
        if (!AUX_PUSH(&batch->annexes, (struct aux_annex){0}))
            return NULL;
        event->annex = (uint32_t)batch->annexes.count;
    }
    return &batch->annexes.items[event->annex - 1];
}

bool aux_batch_add_words(struct aux_batch *batch, struct aux_words *words, const void *data,
                         size_t size)
{
    const size_t count = (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    if (!count)
        return true;
    if (!AUX_RESERVE(&batch->words, count))
        return false;
    if (!words->count)
        words->first = (uint32_t)batch->words.count;
    uint64_t *room = batch->words.items + batch->words.count;
    room[count - 1] = 0;
    memcpy(room, data, size);
    words->count += (uint32_t)count;
    batch->words.count += count;
    return true;
}

const struct aux_annex *aux_annex_of(const struct aux_batch *batch, const struct aux_event *event)
{
    static const struct aux_annex none;
    return event->annex ? &batch->annexes.items[event->annex - 1] : &none;
}
