#include "machine/live.h"

#include <string.h>

enum {
    LONGEST_RUN = 512
};

void aux_live_deinit(struct aux_live *live)
{
    AUX_EACH (run, &live->runs)
        free(run->mappings.items);
    free(live->runs.items);
}

const struct aux_mapping *aux_live_next(const struct aux_live *live, uint64_t address)
{
    const size_t rank = AUX_RANK(&live->runs, end, address);
    if (rank == live->runs.count)
        return NULL;
    const struct aux_mappings *run = &live->runs.items[rank].mappings;
    return &run->items[AUX_RANK(run, end, address)];
}

static bool append(struct aux_mappings *to, const struct aux_mapping *first, size_t count)
{
    if (!count)
        return true;
    if (!AUX_RESERVE(to, count))
        return false;
    memcpy(to->items + to->count, first, count * sizeof *first);
    to->count += count;
    return true;
}

static bool add_run(struct aux_live *live, size_t index, const struct aux_mapping *first,
                    size_t count)
{
    struct aux_live_run run = {.end = first[count - 1].end};
    if (!AUX_RESERVE(&live->runs, 1) || !append(&run.mappings, first, count))
        return false;
    struct aux_live_run *slot = &live->runs.items[index];
    memmove(slot + 1, slot, (live->runs.count++ - index) * sizeof *slot);
    *slot = run;
    return true;
}

static bool split(struct aux_live *live, size_t index)
{
    const size_t half = LONGEST_RUN / 2;
    if (!add_run(live, index + 1, live->runs.items[index].mappings.items + half, half))
        return false;
    struct aux_live_run *run = &live->runs.items[index];
    run->mappings.count = half;
    run->end = AUX_LAST(&run->mappings).end;
    return true;
}

/* Most come in order, and all do at a fork. */
static bool comes_last(const struct aux_live *live, const struct aux_mapping *mapping)
{
    return !live->runs.count || AUX_LAST(&live->runs).end <= mapping->start;
}

static bool add_last(struct aux_live *live, const struct aux_mapping *mapping)
{
    if (!live->runs.count || AUX_LAST(&live->runs).mappings.count == LONGEST_RUN)
        return add_run(live, live->runs.count, mapping, 1);
    struct aux_live_run *run = &AUX_LAST(&live->runs);
    if (!AUX_PUSH(&run->mappings, *mapping))
        return false;
    run->end = mapping->end;
    return true;
}

bool aux_live_insert(struct aux_live *live, struct aux_mapping mapping)
{
    if (comes_last(live, &mapping))
        return add_last(live, &mapping);
    size_t index = AUX_RANK(&live->runs, end, mapping.start);
    if (live->runs.items[index].mappings.count == LONGEST_RUN) {
        if (!split(live, index))
            return false;
        index += live->runs.items[index].end <= mapping.start;
    }
    struct aux_live_run *run = &live->runs.items[index];
    if (!AUX_RESERVE(&run->mappings, 1))
        return false;
    const size_t rank = AUX_RANK(&run->mappings, end, mapping.start);
    struct aux_mapping *slot = &run->mappings.items[rank];
    memmove(slot + 1, slot, (run->mappings.count++ - rank) * sizeof *slot);
    *slot = mapping;
    return true;
}

/* It may leave the run empty. */
static bool remove_from(struct aux_live_run *run, uint64_t start, uint64_t end,
                        struct aux_mappings *removed)
{
    struct aux_mappings *mappings = &run->mappings;
    const size_t first = AUX_RANK(mappings, end, start), past = AUX_RANK(mappings, start, end - 1);
    if (!append(removed, mappings->items + first, past - first))
        return false;
    memmove(mappings->items + first, mappings->items + past,
            (mappings->count - past) * sizeof *mappings->items);
    mappings->count -= past - first;
    if (mappings->count)
        run->end = AUX_LAST(mappings).end;
    return true;
}

bool aux_live_remove(struct aux_live *live, uint64_t start, uint64_t end,
                     struct aux_mappings *removed)
{
    struct aux_live_run *runs = live->runs.items;
    size_t next = AUX_RANK(&live->runs, end, start), kept = next;
    bool moved = true;
    for (; moved && next < live->runs.count && runs[next].mappings.items[0].start < end; next++) {
        moved = remove_from(&runs[next], start, end, removed);
        if (runs[next].mappings.count)
            runs[kept++] = runs[next];
        else
            free(runs[next].mappings.items);
    }
    if (kept < next)
        memmove(runs + kept, runs + next, (live->runs.count - next) * sizeof *runs);
    live->runs.count -= next - kept;
    return moved;
}
