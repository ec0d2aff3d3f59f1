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

static bool is_same_context(const struct aux_context *a, const struct aux_context *b)
{
    return a->thread == b->thread && a->comm == b->comm && a->cpu == b->cpu &&
           a->view.id == b->view.id && a->guest == b->guest;
}

/* Merged events go back and forth between a few contexts, so the last few stints are used again. */
bool aux_batch_find_stint(struct aux_batch *batch, const struct aux_context *context,
                          uint32_t *stint)
{
    enum {
        RECENT = 8
    };
    for (size_t age = 1; age <= AUX_MIN(batch->stints.count, RECENT); age++) {
        *stint = (uint32_t)(batch->stints.count - age);
        if (is_same_context(&batch->stints.items[*stint].context, context))
            return true;
    }
    *stint = (uint32_t)batch->stints.count;
    return AUX_PUSH(&batch->stints, (struct aux_stint){.context = *context});
}

struct aux_event *aux_batch_copy_event(struct aux_batch *batch, const struct aux_batch *from,
                                       const struct aux_event *event)
{
    if (!AUX_RESERVE(&batch->events, 1))
        return NULL;
    struct aux_event *copy = &batch->events.items[batch->events.count++];
    *copy = *event;
    if (!aux_batch_find_stint(batch, aux_context_of(from, event), &copy->stint))
        return NULL;
    if (!event->annex)
        return copy;
    copy->annex = 0;
    const struct aux_annex *old = aux_annex_of(from, event);
    struct aux_annex *annex = aux_batch_annex(batch, copy);
    if (!annex)
        return NULL;
    *annex = (struct aux_annex){.instructions = old->instructions, .cycles = old->cycles};
    const struct aux_bytes payload = aux_bytes_of(from, old->payload);
    return aux_batch_add_words(batch, &annex->payload, payload.data, payload.size) ? copy : NULL;
}

void aux_batch_swap_events(struct aux_batch *a, struct aux_batch *b)
{
    const struct aux_batch spare = *a;
    a->events = b->events;
    b->events = spare.events;
}

const struct aux_annex *aux_annex_of(const struct aux_batch *batch, const struct aux_event *event)
{
    static const struct aux_annex none;
    return event->annex ? &batch->annexes.items[event->annex - 1] : &none;
}
