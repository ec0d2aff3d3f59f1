#include "synth/split.h"

void aux_splitter_deinit(struct aux_splitter *splitter)
{
    aux_table_deinit(&splitter->values);
    aux_arena_deinit(&splitter->arena);
    aux_batch_deinit(&splitter->made);
}

static bool split_pebs(struct aux_splitter *splitter, const struct aux_batch *batch,
                       struct aux_event note)
{
    const uint64_t counters =
        aux_pebs_counters(aux_bytes_of(batch, aux_annex_of(batch, &note)->payload));
    for (note.target = 0; note.target < AUX_PEBS_COUNTERS; note.target++)
        if (counters >> note.target & 1 && !AUX_PUSH(&splitter->made.events, note))
            return false;
    return true;
}

/* The period of each is how far its counter has gone, and one that has stood still makes none. */
static bool split_read(struct aux_splitter *splitter, const struct aux_sample *sample,
                       struct aux_event event)
{
    for (size_t i = 0; i < aux_sample_counter_count(sample); i++) {
        const struct aux_counter counter = aux_sample_counter(sample, i);
        uint64_t *last = aux_table_get(&splitter->values, counter.id);
        if (!last) {
            last = aux_arena_alloc(&splitter->arena, sizeof *last);
            if (!last || !aux_table_put(&splitter->values, counter.id, last))
                return false;
        }
        event.target = counter.id;
        event.period = counter.value - *last;
        *last = counter.value;
        if (event.period && !AUX_PUSH(&splitter->made.events, event))
            return false;
    }
    return true;
}

static bool split(struct aux_splitter *splitter, const struct aux_synth *synth,
                  const struct aux_batch *batch, const struct aux_event *event)
{
    if (event->type == AUX_EVENT_NOTE && event->note == AUX_NOTE_PEBS)
        return split_pebs(splitter, batch, *event);
    struct aux_sample sample;
    if (event->type == AUX_EVENT_RECORD && !synth->options->whole_samples &&
        aux_synth_sample(synth, batch, event, &sample, NULL) && aux_sample_counter_count(&sample))
        return split_read(splitter, &sample, *event);
    return AUX_PUSH(&splitter->made.events, *event);
}

struct aux_error *aux_splitter_apply(struct aux_splitter *splitter, const struct aux_synth *synth,
                                     struct aux_batch *batch)
{
    splitter->made.events.count = 0;
    AUX_EACH (event, &batch->events)
        AUX_TRY_ALLOC(split(splitter, synth, batch, event));
    aux_batch_swap_events(batch, &splitter->made);
    return NULL;
}
