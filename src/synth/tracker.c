#include "synth/tracker.h"

void aux_tracker_deinit(struct aux_tracker *tracker)
{
    AUX_EACH (track, &tracker->tracks) {
        aux_stack_deinit(&(*track)->stack);
        free((*track)->history.ring);
        free(*track);
    }
    free(tracker->tracks.items);
    free(tracker->breaks.items);
    aux_table_deinit(&tracker->by_owner);
}

static uint64_t key_of_thread(const struct aux_thread *thread, bool guest)
{
    return (uint64_t)thread->index << 2 | guest;
}

/* Each CPU has an idle thread of its own, though all have the id 0. */
static uint64_t key_of(const struct aux_context *context)
{
    return context->thread && context->thread->tid != 0
               ? key_of_thread(context->thread, context->guest)
               : (uint64_t)(uint32_t)context->cpu << 2 | 2 | context->guest;
}

struct aux_track *aux_tracker_find(struct aux_tracker *tracker, const struct aux_context *context)
{
    struct aux_track *track = aux_table_get(&tracker->by_owner, key_of(context));
    if (track)
        return track;
    track = calloc(1, sizeof *track);
    if (!track || !AUX_PUSH(&tracker->tracks, track)) {
        free(track);
        return NULL;
    }
    if (tracker->history_size) {
        track->history.size = (size_t)2 << (63 - __builtin_clzll(tracker->history_size));
        track->history.ring = calloc(track->history.size, sizeof *track->history.ring);
        if (!track->history.ring)
            return NULL;
    }
    return aux_table_put(&tracker->by_owner, key_of(context), track) ? track : NULL;
}

void aux_track_forget(struct aux_track *track)
{
    aux_stack_forget(&track->stack);
    track->history.count = 0;
}

void aux_tracker_pass_breaks(struct aux_tracker *tracker, uint64_t time)
{
    for (; tracker->breaks_passed < tracker->breaks.count; tracker->breaks_passed++) {
        const struct aux_break *next = &tracker->breaks.items[tracker->breaks_passed];
        if (next->time > time)
            break;
        struct aux_track *track =
            next->thread ? aux_table_get(&tracker->by_owner, key_of_thread(next->thread, false))
                         : NULL;
        if (track)
            aux_track_forget(track);
        if (!next->thread)
            AUX_EACH (each, &tracker->tracks)
                aux_track_forget(*each);
    }
}

bool aux_tracker_check_apart(struct aux_tracker *tracker, const struct aux_merge *events,
                             bool *apart)
{
    const uint64_t earlier_visits = tracker->visits;
    AUX_EACH (stretch, events) {
        tracker->visits++;
        if (stretch->at->type == AUX_EVENT_RECORD)
            continue;
        for (uint32_t stint = stretch->at->stint; *apart && stint <= stretch->end[-1].stint;
             stint++) {
            struct aux_track *track =
                aux_tracker_find(tracker, &stretch->batch->stints.items[stint].context);
            if (!track)
                return false;
            *apart = track->visit <= earlier_visits || track->visit == tracker->visits;
            track->visit = tracker->visits;
        }
    }
    return true;
}

static uint64_t context_of(uint64_t ip)
{
    return aux_is_kernel_address(ip) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
}

/* Marks each change between the kernel and user space, as the kernel does. Marks count to `most`.
 */
static size_t mark_contexts(const uint64_t *addresses, size_t count, uint64_t *chain, size_t most)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        const bool changes = i == 0 || context_of(addresses[i]) != context_of(addresses[i - 1]);
        if (length + changes >= most)
            break;
        if (changes)
            chain[length++] = context_of(addresses[i]);
        chain[length++] = addresses[i];
    }
    return length;
}

bool aux_track_add_chain(const struct aux_track *track, size_t most, uint64_t ip, bool late,
                         struct aux_batch *batch, struct aux_event *event)
{
    enum {
        MAX_LAG = 64 /* Frames between an interrupt and the code that records a sample. */
    };
    uint64_t addresses[1 + AUX_MAX_STACK_ENTRIES + MAX_LAG];
    const size_t count =
        1 + aux_stack_returns(&track->stack, addresses + 1, most + (late ? MAX_LAG : 0));
    size_t first = 0;
    while (late && first + 1 < count && aux_is_kernel_address(addresses[first + 1]) &&
           addresses[first + 1] != ip)
        first++;
    /* The frame of the interrupt itself returns to the sample's address. */
    first += late && first + 1 < count && addresses[first + 1] == ip;
    addresses[first] = ip;

    uint64_t chain[AUX_MAX_STACK_ENTRIES + 1];
    const size_t length = mark_contexts(addresses + first, count - first, chain, most + 1);
    struct aux_annex *annex = aux_batch_annex(batch, event);
    return annex && aux_batch_add_words(batch, &annex->chain, chain, length * sizeof *chain);
}

bool aux_track_add_history(const struct aux_track *track, size_t most, uint64_t ip, bool late,
                           struct aux_batch *batch, struct aux_event *event)
{
    struct perf_branch_entry entries[AUX_MAX_STACK_ENTRIES];
    const size_t lag = late ? aux_history_lag(&track->history, ip) : 0;
    const size_t count = aux_history_read(&track->history, lag, entries, most);
    struct aux_annex *annex = aux_batch_annex(batch, event);
    return annex && aux_batch_add_words(batch, &annex->branches, entries, count * sizeof *entries);
}
