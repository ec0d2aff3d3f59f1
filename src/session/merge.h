/* Interleaves the events of several lanes by time. Of equal times, the lower lane goes first. */
#pragma once

#include "flow/event.h"

/* Events that follow one another in a batch. */
struct aux_stretch {
    const struct aux_event *at, *end;
    const struct aux_batch *batch;
    size_t lane;
};

/* A heap of stretches, none of them empty. */
struct aux_merge {
    struct aux_stretch *items;
    size_t count, capacity;
};

/* Call it once the stretches are in. */
void aux_merge_start(struct aux_merge *merge);
/* Takes as many of the earliest events as lie together. False when none are left. */
bool aux_merge_next(struct aux_merge *merge, struct aux_stretch *next);

/* The first event of a stretch. Both fields are UINT64_MAX if it has none left. */
struct aux_contender {
    uint64_t time, rank;
};

/*
 * Gives the events of a merge one by one, in the same order. Where lanes take turns every few
 * events it is the faster way, since it has no branch that depends on their times.
 */
struct aux_tournament {
    /* A tree, with its root at 1 and a leaf for each stretch. Each node has its earliest leaf. */
    AUX_VEC(struct aux_contender) nodes;
    struct aux_stretch *stretches; /* By lane. */
    size_t leaves;                 /* A power of two. */
};

void aux_tournament_deinit(struct aux_tournament *tournament);
/* Takes over `merge`, which is of no use afterwards. False when memory runs out. */
AUX_MUST_USE bool aux_tournament_start(struct aux_tournament *tournament, struct aux_merge *merge);

static inline struct aux_contender aux_earlier_of(struct aux_contender a, struct aux_contender b)
{
    const uint64_t is_b = -(uint64_t)((b.time < a.time) | ((b.time == a.time) & (b.rank < a.rank)));
    return (struct aux_contender){AUX_MIN(a.time, b.time), a.rank ^ ((a.rank ^ b.rank) & is_b)};
}

/* The stretch whose first event is the earliest of all, or NULL when none are left. */
static inline const struct aux_stretch *
aux_tournament_winner(const struct aux_tournament *tournament)
{
    const uint64_t rank = tournament->nodes.items[1].rank;
    return rank == UINT64_MAX ? NULL : &tournament->stretches[rank];
}

/* Takes that event out. */
static inline void aux_tournament_advance(struct aux_tournament *tournament)
{
    struct aux_contender *nodes = tournament->nodes.items;
    const uint64_t rank = nodes[1].rank;
    struct aux_stretch *stretch = &tournament->stretches[rank];
    struct aux_contender best = AUX_LIKELY(++stretch->at < stretch->end)
                                    ? (struct aux_contender){stretch->at->time, rank}
                                    : (struct aux_contender){UINT64_MAX, UINT64_MAX};
    for (size_t node = tournament->leaves + rank; node > 1; node /= 2) {
        nodes[node] = best;
        best = aux_earlier_of(best, nodes[node ^ 1]);
    }
    nodes[1] = best;
}

/* Events in parts, each in time order, for a later merge. Of equal times, the earlier part's go
 * first. */
struct aux_ordered {
    struct aux_batch batch;
    AUX_VEC(size_t) ends; /* Of each part, in the batch's events. */
};

void aux_ordered_deinit(struct aux_ordered *ordered);
void aux_ordered_clear(struct aux_ordered *ordered);
/* Each is false when memory runs out. */
AUX_MUST_USE bool aux_ordered_end_part(struct aux_ordered *ordered);
/* Adds each part to `merge` as a stretch. */
AUX_MUST_USE bool aux_ordered_merge(const struct aux_ordered *ordered, struct aux_merge *merge);
