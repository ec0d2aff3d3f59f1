#include "session/merge.h"

static bool is_earlier(const struct aux_stretch *a, const struct aux_stretch *b)
{
    return (a->at->time < b->at->time) | ((a->at->time == b->at->time) & (a->lane < b->lane));
}

/* The earlier child of an item, or NULL. */
static struct aux_stretch *first_child(const struct aux_merge *merge, size_t index)
{
    const size_t left = 2 * index + 1;
    if (left >= merge->count)
        return NULL;
    struct aux_stretch *child = &merge->items[left];
    return child + (left + 1 < merge->count && is_earlier(child + 1, child));
}

static void sift_down(struct aux_merge *merge, size_t index)
{
    const struct aux_stretch sinking = merge->items[index];
    for (struct aux_stretch *child;
         (child = first_child(merge, index)) && is_earlier(child, &sinking);
         index = (size_t)(child - merge->items))
        merge->items[index] = *child;
    merge->items[index] = sinking;
}

void aux_merge_start(struct aux_merge *merge)
{
    for (size_t i = merge->count / 2; i > 0; i--)
        sift_down(merge, i - 1);
}

bool aux_merge_next(struct aux_merge *merge, struct aux_stretch *next)
{
    if (!merge->count)
        return false;
    struct aux_stretch *top = merge->items;
    const struct aux_stretch *second = first_child(merge, 0);
    *next = *top;
    if (!second) {
        merge->count = 0;
        return true;
    }
    do
        top->at++;
    while (top->at < top->end && is_earlier(top, second));
    next->end = top->at;
    if (top->at == top->end)
        *top = merge->items[--merge->count];
    sift_down(merge, 0);
    return true;
}

void aux_tournament_deinit(struct aux_tournament *tournament)
{
    free(tournament->nodes.items);
}

static int by_lane(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_stretch *)a)->lane,
                       ((const struct aux_stretch *)b)->lane);
}

bool aux_tournament_start(struct aux_tournament *tournament, struct aux_merge *merge)
{
    size_t leaves = 1;
    while (leaves < merge->count)
        leaves *= 2;
    if (!AUX_RESERVE(&tournament->nodes, 2 * leaves))
        return false;
    AUX_SORT(merge, by_lane);
    tournament->stretches = merge->items;
    tournament->leaves = leaves;
    struct aux_contender *nodes = tournament->nodes.items;
    for (size_t i = 0; i < leaves; i++)
        nodes[leaves + i] = i < merge->count ? (struct aux_contender){merge->items[i].at->time, i}
                                             : (struct aux_contender){UINT64_MAX, UINT64_MAX};
    for (size_t i = leaves - 1; i > 0; i--)
        nodes[i] = aux_earlier_of(nodes[2 * i], nodes[2 * i + 1]);
    return true;
}

void aux_ordered_deinit(struct aux_ordered *ordered)
{
    aux_batch_deinit(&ordered->batch);
    free(ordered->ends.items);
}

void aux_ordered_clear(struct aux_ordered *ordered)
{
    aux_batch_clear(&ordered->batch);
    ordered->ends.count = 0;
}

bool aux_ordered_end_part(struct aux_ordered *ordered)
{
    return AUX_PUSH(&ordered->ends, ordered->batch.events.count);
}

bool aux_ordered_merge(const struct aux_ordered *ordered, struct aux_merge *merge)
{
    const struct aux_event *events = ordered->batch.events.items;
    size_t start = 0;
    AUX_EACH (end, &ordered->ends) {
        if (*end > start && !AUX_PUSH(merge, (struct aux_stretch){events + start, events + *end,
                                                                  &ordered->batch, merge->count}))
            return false;
        start = *end;
    }
    return true;
}
