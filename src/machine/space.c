#include "machine/space.h"

void aux_space_deinit(struct aux_space *space)
{
    free(space->live.items);
    free(space->history.items);
    free(space->epochs.items);
}

static uint32_t present_epoch(const struct aux_space *space)
{
    return (uint32_t)space->epochs.count;
}

/* Live mappings do not overlap, so they are sorted by their ends too. */
static size_t first_ending_after(const struct aux_space *space, uint64_t address)
{
    return AUX_RANK(&space->live, end, address);
}

static bool insert(struct aux_space *space, uint64_t start, const struct aux_region *region)
{
    if (!region || !AUX_RESERVE(&space->live, 1))
        return false;
    const size_t index = first_ending_after(space, start);
    struct aux_mapping *slot = &space->live.items[index];
    memmove(slot + 1, slot, (space->live.count++ - index) * sizeof *slot);
    *slot = (struct aux_mapping){.start = start,
                                 .end = start + region->size,
                                 .region = region,
                                 .born = present_epoch(space),
                                 .died = AUX_ANY_EPOCH};
    return true;
}

/* Brings back the part of a dead mapping from `start` up to `end`, if there is one. */
static bool revive(struct aux_space *space, struct aux_catalog *catalog,
                   const struct aux_mapping *dead, uint64_t start, uint64_t end)
{
    const uint64_t file_offset = dead->region->file_offset + (start - dead->start);
    return start >= end ||
           insert(space, start,
                  aux_catalog_region(catalog, dead->region->binary, file_offset, end - start));
}

static bool start_epoch(struct aux_space *space, uint64_t time)
{
    if (space->epochs.count)
        time = AUX_MAX(time, AUX_LAST(&space->epochs).time);
    return AUX_PUSH(&space->epochs, (struct aux_epoch){time});
}

bool aux_space_unmap(struct aux_space *space, struct aux_catalog *catalog, uint64_t time,
                     uint64_t start, uint64_t end)
{
    const size_t first = first_ending_after(space, start);
    size_t past = first;
    while (past < space->live.count && space->live.items[past].start < end)
        past++;
    if (past == first)
        return true;

    if (!start_epoch(space, time))
        return false;
    struct aux_mapping *live = space->live.items;
    for (size_t i = first; i < past; i++) {
        live[i].died = present_epoch(space);
        if (!AUX_PUSH(&space->history, live[i]))
            return false;
    }
    const struct aux_mapping lowest = live[first];
    const struct aux_mapping highest = live[past - 1];
    memmove(live + first, live + past, (space->live.count - past) * sizeof *live);
    space->live.count -= past - first;
    return revive(space, catalog, &lowest, lowest.start, start) &&
           revive(space, catalog, &highest, end, highest.end);
}

bool aux_space_map(struct aux_space *space, struct aux_catalog *catalog, uint64_t time,
                   uint64_t start, const struct aux_region *region)
{
    /* The kernel reports a mapping again at each mprotect(). */
    const size_t index = first_ending_after(space, start);
    if (index < space->live.count && space->live.items[index].start == start &&
        space->live.items[index].region == region)
        return true;
    return aux_space_unmap(space, catalog, time, start, start + region->size) &&
           insert(space, start, region);
}

bool aux_space_inherit(struct aux_space *child, const struct aux_space *parent)
{
    AUX_EACH (mapping, &parent->live)
        if (!insert(child, mapping->start, mapping->region))
            return false;
    return true;
}

static int by_start(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_mapping *)a)->start,
                       ((const struct aux_mapping *)b)->start);
}

bool aux_space_freeze(struct aux_space *space)
{
    AUX_EACH (mapping, &space->live)
        if (!AUX_PUSH(&space->history, *mapping))
            return false;
    free(space->live.items);
    memset(&space->live, 0, sizeof space->live);

    AUX_SORT(&space->history, by_start);
    uint64_t reach = 0;
    AUX_EACH (mapping, &space->history)
        mapping->reach = reach = AUX_MAX(reach, mapping->end);
    return true;
}

const struct aux_mapping *aux_space_find(const struct aux_space *space, uint32_t epoch,
                                         uint64_t address)
{
    const struct aux_mapping *best = NULL;
    for (size_t i = AUX_RANK(&space->history, start, address); i > 0; i--) {
        const struct aux_mapping *mapping = &space->history.items[i - 1];
        if (mapping->reach <= address)
            break;
        if (mapping->end <= address)
            continue;
        if (epoch == AUX_ANY_EPOCH ? !best || mapping->born > best->born
                                   : mapping->died > epoch && (!best || mapping->born < best->born))
            best = mapping;
    }
    return best;
}
