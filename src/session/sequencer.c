#include "session/sequencer.h"

#include "queue/stamp.h"

enum {
    SLICE_EVENTS = 4096, /* At most, unless there are very many lanes. */
    MIN_LANE_EVENTS = 16,
};

void aux_sequencer_deinit(struct aux_sequencer *sequencer)
{
    for (size_t i = 0; i < sequencer->lanes.count; i++)
        if (sequencer->lanes.items[i].page)
            aux_page_release(sequencer->pool, sequencer->lanes.items[i].page);
    free(sequencer->lanes.items);
}

static struct aux_move plan_at_barrier(const struct aux_sequencer *sequencer)
{
    AUX_EACH (lane, &sequencer->lanes)
        if (lane->page && lane->page->batch.events.items[lane->used].time < sequencer->barrier)
            return (struct aux_move){AUX_MOVE_CUT, sequencer->lanes.count, 0,
                                     sequencer->barrier - 1};
    return (struct aux_move){.kind = AUX_MOVE_FINISH};
}

/*
 * Each lane names a time up to which it can give events: that of an event some way into its page
 * or, with no page, its floor. The earliest decides.
 */
struct aux_move aux_sequencer_plan(const struct aux_sequencer *sequencer)
{
    size_t open = 0;
    for (size_t i = 0; i < sequencer->lanes.count; i++)
        open += sequencer->lanes.items[i].page != NULL;
    const size_t reach = AUX_MAX(SLICE_EVENTS / AUX_MAX(open, 1), MIN_LANE_EVENTS);

    struct aux_move move = {.kind = AUX_MOVE_FINISH};
    for (size_t i = 0; i < sequencer->lanes.count; i++) {
        const struct aux_lane *lane = &sequencer->lanes.items[i];
        if (lane->ended)
            continue;
        const struct aux_batch *batch = lane->page ? &lane->page->batch : NULL;
        const size_t index = batch ? AUX_MIN(lane->used + reach, batch->events.count) - 1 : 0;
        const uint64_t time = batch ? batch->events.items[index].time : lane->floor;
        if (move.kind == AUX_MOVE_FINISH || time < move.time) {
            move = (struct aux_move){batch ? AUX_MOVE_CUT : AUX_MOVE_SUPPLY, i, index, time};
        }
    }
    const bool barred = sequencer->barrier != UINT64_MAX && move.time >= sequencer->barrier;
    return barred ? plan_at_barrier(sequencer) : move;
}

/* A batch's own times never go back, so only its first few can be behind the floor. */
void aux_lane_align(struct aux_lane *lane, struct aux_batch *batch, bool may_rewind)
{
    AUX_EACH (stint, &batch->stints)
        lane->has_guest |= stint->context.guest;
    may_rewind |= lane->has_guest;
    AUX_EACH (event, &batch->events) {
        const bool rewinds = may_rewind && event->time && aux_is_past(lane->floor, event->time);
        if (event->time >= lane->floor || rewinds)
            break;
        event->time = lane->floor;
    }
    if (batch->events.count)
        lane->floor = AUX_LAST(&batch->events).time;
}

void aux_sequencer_supply(struct aux_sequencer *sequencer, size_t lane, struct aux_page *page)
{
    if (!page->batch.events.count) {
        aux_page_release(sequencer->pool, page);
        return;
    }
    sequencer->lanes.items[lane].page = page;
    sequencer->lanes.items[lane].used = 0;
}

/* How many events of a lane's page come no later than the cut. */
static size_t events_before(const struct aux_lane *lane, size_t index, struct aux_move cut)
{
    if (index == cut.lane)
        return cut.index + 1;
    if (index > cut.lane && cut.time == 0)
        return 0;
    return AUX_RANK(&lane->page->batch.events, time, cut.time - (index > cut.lane));
}

bool aux_sequencer_cut(struct aux_sequencer *sequencer, struct aux_move move,
                       struct aux_slice *slice)
{
    for (size_t i = 0; i < sequencer->lanes.count; i++) {
        struct aux_lane *lane = &sequencer->lanes.items[i];
        const size_t end = lane->page ? events_before(lane, i, move) : 0;
        if (!lane->page || end <= lane->used)
            continue;
        const struct aux_batch *batch = &lane->page->batch;
        const struct aux_stretch stretch = {batch->events.items + lane->used,
                                            batch->events.items + end, batch, i};
        if (!AUX_PUSH(&slice->events, stretch) || !AUX_PUSH(&slice->pages, lane->page))
            return false;
        lane->used = end;
        if (end == batch->events.count)
            lane->page = NULL; /* The slice takes over the lane's hold. */
        else
            lane->page->holders++;
    }
    return true;
}
