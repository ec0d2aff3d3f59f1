#include "machine/atlas.h"

#include "base/radix.h"

enum {
    LONGEST_SCAN = 64
};

struct key {
    uint64_t key;
    size_t mapping;
};

struct keys {
    struct key *items;
    size_t count, capacity;
};

/*
 * A segment tree. Leaf i, which is node `bounds.count + i`, has the addresses from bound i up to
 * the next, and node n has those of 2n and 2n + 1. A mapping is listed in the few nodes that make
 * up its range, so those that hold an address are in the nodes above its leaf.
 */
struct aux_atlas_tree {
    struct keys bounds;
    size_t *firsts;   /* The list of node n runs from firsts[n] up to firsts[n + 1]. */
    uint32_t *listed; /* Indexes of mappings. Each list is in the order of their epochs. */
};

static void drop_tree(struct aux_atlas *atlas)
{
    if (!atlas->tree)
        return;
    free(atlas->tree->bounds.items);
    free(atlas->tree->firsts);
    free(atlas->tree->listed);
    free(atlas->tree);
    atlas->tree = NULL;
}

void aux_atlas_deinit(struct aux_atlas *atlas)
{
    drop_tree(atlas);
    free(atlas->mappings.items);
}

static bool list_bounds(struct keys *bounds, const struct aux_mappings *mappings)
{
    AUX_EACH (mapping, mappings)
        if (!AUX_PUSH(bounds, (struct key){.key = mapping->start}) ||
            !AUX_PUSH(bounds, (struct key){.key = mapping->end}))
            return false;
    if (!AUX_SORT_BY(bounds, key))
        return false;
    size_t kept = 0;
    AUX_EACH (bound, bounds)
        if (!kept || bound->key != bounds->items[kept - 1].key)
            bounds->items[kept++] = *bound;
    bounds->count = kept;
    return true;
}

/* 0 for an address below them all. */
static size_t leaf_of(const struct aux_atlas_tree *tree, uint64_t address)
{
    const size_t rank = AUX_RANK(&tree->bounds, key, address);
    return rank ? tree->bounds.count + rank - 1 : 0;
}

/* A first pass, with no lists yet, counts. The second fills each list from its end. */
static void enter(struct aux_atlas_tree *tree, size_t node, size_t mapping)
{
    if (tree->listed)
        tree->listed[--tree->firsts[node]] = (uint32_t)mapping;
    else
        tree->firsts[node]++;
}

static void enter_all(struct aux_atlas *atlas, const struct keys *by_epoch)
{
    for (size_t i = by_epoch->count; i--;) {
        const size_t index = by_epoch->items[i].mapping;
        size_t low = leaf_of(atlas->tree, atlas->mappings.items[index].start);
        size_t high = leaf_of(atlas->tree, atlas->mappings.items[index].end);
        for (; low < high; low /= 2, high /= 2) {
            if (low % 2)
                enter(atlas->tree, low++, index);
            if (high % 2)
                enter(atlas->tree, --high, index);
        }
    }
}

static bool fill_tree(struct aux_atlas *atlas, struct keys *by_epoch)
{
    struct aux_atlas_tree *tree = atlas->tree;
    for (size_t i = 0; i < atlas->mappings.count; i++)
        if (!AUX_PUSH(by_epoch, (struct key){atlas->mappings.items[i].born, i}))
            return false;
    if (!AUX_SORT_BY(by_epoch, key) || !list_bounds(&tree->bounds, &atlas->mappings))
        return false;
    const size_t nodes = 2 * tree->bounds.count;
    if (!(tree->firsts = calloc(nodes + 1, sizeof *tree->firsts)))
        return false;
    enter_all(atlas, by_epoch);
    for (size_t node = 0; node < nodes; node++)
        tree->firsts[node + 1] += tree->firsts[node];
    if (!(tree->listed = calloc(tree->firsts[nodes] + 1, sizeof *tree->listed)))
        return false;
    enter_all(atlas, by_epoch);
    return true;
}

static bool plant_tree(struct aux_atlas *atlas)
{
    struct keys by_epoch = {0};
    atlas->tree = calloc(1, sizeof *atlas->tree);
    const bool filled = atlas->tree && fill_tree(atlas, &by_epoch);
    free(by_epoch.items);
    if (!filled)
        drop_tree(atlas);
    return filled;
}

static int by_start(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_mapping *)a)->start,
                       ((const struct aux_mapping *)b)->start);
}

static bool is_sorted(const struct aux_mappings *mappings)
{
    for (size_t i = 1; i < mappings->count; i++)
        if (mappings->items[i - 1].start > mappings->items[i].start)
            return false;
    return true;
}

bool aux_atlas_index(struct aux_atlas *atlas)
{
    struct aux_mappings *mappings = &atlas->mappings;
    drop_tree(atlas);
    if (!is_sorted(mappings))
        AUX_SORT(mappings, by_start);
    uint64_t reach = 0;
    bool crowded = false;
    for (size_t i = 0; i < mappings->count; i++) {
        struct aux_mapping *mapping = &mappings->items[i];
        mapping->reach = reach = AUX_MAX(reach, mapping->end);
        crowded |= i >= LONGEST_SCAN && mapping[-LONGEST_SCAN].reach > mapping->start;
    }
    return !crowded || plant_tree(atlas);
}

/* Of two that hold the address, of which `best` may be NULL. */
static const struct aux_mapping *better(const struct aux_mapping *best,
                                        const struct aux_mapping *other, uint32_t epoch)
{
    if (epoch == AUX_ANY_EPOCH)
        return !best || other->born > best->born ? other : best;
    return other->died > epoch && (!best || other->born < best->born) ? other : best;
}

static const struct aux_mapping *scan(const struct aux_mappings *mappings, uint32_t epoch,
                                      uint64_t address)
{
    const struct aux_mapping *best = NULL;
    for (size_t i = AUX_RANK(mappings, start, address);
         i > 0 && mappings->items[i - 1].reach > address; i--)
        if (mappings->items[i - 1].end > address)
            best = better(best, &mappings->items[i - 1], epoch);
    return best;
}

/* In each list, bisects for the first that outlives `epoch`, or else takes the last. */
static const struct aux_mapping *climb(const struct aux_atlas *atlas, uint32_t epoch,
                                       uint64_t address)
{
    const struct aux_atlas_tree *tree = atlas->tree;
    const struct aux_mapping *best = NULL;
    for (size_t node = leaf_of(tree, address); node; node /= 2) {
        size_t low = tree->firsts[node], high = tree->firsts[node + 1];
        if (low == high--)
            continue;
        while (low < high) {
            const size_t middle = low + (high - low) / 2;
            if (atlas->mappings.items[tree->listed[middle]].died > epoch)
                high = middle;
            else
                low = middle + 1;
        }
        best = better(best, &atlas->mappings.items[tree->listed[low]], epoch);
    }
    return best;
}

const struct aux_mapping *aux_atlas_find(const struct aux_atlas *atlas, uint32_t epoch,
                                         uint64_t address)
{
    return atlas->tree ? climb(atlas, epoch, address) : scan(&atlas->mappings, epoch, address);
}
