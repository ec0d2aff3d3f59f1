/*
 * Cuts the events of all lanes into slices that follow one another in time, so that each slice
 * can be merged and rendered on its own. It holds at most one page of each lane, and only looks at
 * where to cut. What it does depends on the pages alone, never on when they arrive.
 */
#pragma once

#include "session/merge.h"
#include "session/page.h"

struct aux_lane {
    struct aux_page *page; /* NULL if the lane needs its next. */
    size_t used;           /* Its events that are in slices already. */
    uint64_t floor;        /* No later page has an earlier event. */
    bool has_guest;        /* One has run, and its clock may have any offset. */
    bool ended;
};

struct aux_sequencer {
    AUX_VEC(struct aux_lane) lanes;
    uint64_t barrier; /* Events from this time on wait for more input. UINT64_MAX if none comes. */
    struct aux_page_pool *pool;
};

/* The events that one worker renders in one go. */
struct aux_slice {
    struct aux_merge events;
    AUX_VEC(struct aux_page *) pages; /* That it holds. */
};

/* What the sequencer does next. */
struct aux_move {
    enum {
        AUX_MOVE_SUPPLY, /* Give `lane` a page, or end it. */
        AUX_MOVE_CUT,    /* Cut a slice, whose last event is `index` in the page of `lane`. */
        AUX_MOVE_FINISH,
    } kind;
    size_t lane, index; /* For a cut at the barrier, `lane` is past the last. */
    uint64_t time;      /* Of the cut. */
};

void aux_sequencer_deinit(struct aux_sequencer *sequencer);

struct aux_move aux_sequencer_plan(const struct aux_sequencer *sequencer);
/*
 * Makes the times of a lane's next batch follow on from those before. If it `may_rewind`, as
 * snapshots that overlap do, or has had a guest, a long step back stands.
 */
void aux_lane_align(struct aux_lane *lane, struct aux_batch *batch, bool may_rewind);
/* Takes over the caller's hold on `page`. */
void aux_sequencer_supply(struct aux_sequencer *sequencer, size_t lane, struct aux_page *page);
/* Fills the empty `slice`. False when memory runs out. */
AUX_MUST_USE bool aux_sequencer_cut(struct aux_sequencer *sequencer, struct aux_move move,
                                    struct aux_slice *slice);
