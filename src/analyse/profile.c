#include "analyse/profile.h"

#include <string.h>

enum {
    FIRST_BITS = 8,
    NEAR_SLOTS = 16,
};

void aux_profile_deinit(struct aux_profile *profile)
{
    free(profile->sites.items);
    free(profile->threads.items);
    free(profile->nodes.items);
    aux_arena_deinit(&profile->strings);
}

struct aux_cost aux_profile_total(const struct aux_profile *profile)
{
    struct aux_cost total = {0};
    AUX_EACH (node, &profile->nodes)
        aux_cost_add(&total, node->self);
    return total;
}

void aux_profile_builder_deinit(struct aux_profile_builder *builder)
{
    aux_profile_deinit(&builder->profile);
    aux_table_deinit(&builder->index_of_site);
    aux_table_deinit(&builder->index_of_thread);
    aux_arena_deinit(&builder->indices);
    free(builder->slots);
}

static int compare_sites(const struct aux_profile_site *a, const struct aux_profile_site *b)
{
    int order = strcmp(a->binary, b->binary);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : AUX_COMPARE(a->line, b->line);
    return order ? order : AUX_COMPARE(a->kind, b->kind);
}

/* As unsigned numbers, ids of -1 come last. */
static int compare_threads(const struct aux_profile_thread *a, const struct aux_profile_thread *b)
{
    int order = AUX_COMPARE((uint32_t)a->pid, (uint32_t)b->pid);
    order = order ? order : AUX_COMPARE((uint32_t)a->tid, (uint32_t)b->tid);
    order = order ? order : AUX_COMPARE(a->rank, b->rank);
    return order ? order : strcmp(a->name, b->name);
}

static uint64_t hash_string(const char *string)
{
    return aux_hash_bytes(string, strlen(string));
}

static bool note_index(struct aux_profile_builder *builder, struct aux_table *table, uint64_t key,
                       size_t index)
{
    uint32_t *kept = aux_arena_alloc(&builder->indices, sizeof *kept);
    if (kept)
        *kept = (uint32_t)index;
    return kept && aux_table_put(table, key, kept);
}

static bool keep_string(struct aux_profile *profile, const char **string)
{
    return (*string = aux_arena_strdup(&profile->strings, *string));
}

uint32_t aux_profile_site(struct aux_profile_builder *builder, struct aux_profile_site site)
{
    struct aux_profile *profile = &builder->profile;
    uint64_t key = hash_string(site.name) + 3 * hash_string(site.binary) +
                   5 * hash_string(site.file) + (uint64_t)site.line * 16;
    for (const uint32_t *index; (index = aux_table_get(&builder->index_of_site, key)); key++)
        if (compare_sites(&profile->sites.items[*index], &site) == 0)
            return *index;
    return keep_string(profile, &site.name) && keep_string(profile, &site.binary) &&
                   keep_string(profile, &site.file) && AUX_PUSH(&profile->sites, site) &&
                   note_index(builder, &builder->index_of_site, key, profile->sites.count - 1)
               ? (uint32_t)(profile->sites.count - 1)
               : AUX_NO_NODE;
}

/* Where a node is in the table or, if that slot is 0, where it goes. */
struct probe {
    uint32_t *slot;
    uint32_t tag;
};

/*
 * New nodes mostly have new parents, so the search starts by the parent's number, where the table
 * is still in the cache. Past those slots it strides by the hash. The tag saves reading other
 * nodes.
 */
static struct probe probe(const struct aux_profile_builder *builder, uint32_t parent, uint32_t site)
{
    const struct aux_profile_node *nodes = builder->profile.nodes.items;
    const uint32_t hash = (uint32_t)aux_hash((uint64_t)site << 32 | parent, 32);
    const uint32_t mask = UINT32_MAX >> (32 - builder->bits);
    const uint32_t tag = hash & ~mask;
    uint32_t at = 2 * parent;
    for (size_t tries = 1; builder->slots[at]; tries++) {
        const uint32_t node = builder->slots[at] ^ tag;
        if (node <= mask && nodes[node].parent == parent && nodes[node].site == site)
            break;
        at = (at + (tries < NEAR_SLOTS ? 1 : hash | 1)) & mask;
    }
    return (struct probe){&builder->slots[at], tag};
}

static void enlist(struct aux_profile_builder *builder, uint32_t index)
{
    const struct aux_profile_node *node = &builder->profile.nodes.items[index];
    if (node->parent == AUX_NO_NODE)
        return;
    const struct probe vacancy = probe(builder, node->parent, node->site);
    *vacancy.slot = vacancy.tag | index;
}

/* Doubles the room for nodes, and keeps the table at twice that. */
static bool grow(struct aux_profile_builder *builder)
{
    struct aux_profile *profile = &builder->profile;
    const unsigned bits = AUX_MAX(builder->bits + 1, FIRST_BITS);
    const size_t capacity = (size_t)1 << (bits - 1);
    struct aux_profile_node *nodes =
        capacity < AUX_NO_NODE ? aux_alloc_scattered(capacity * sizeof *nodes) : NULL;
    uint32_t *slots = nodes ? aux_alloc_scattered(2 * capacity * sizeof *slots) : NULL;
    if (!slots) {
        free(nodes);
        return false;
    }
    if (profile->nodes.count)
        memcpy(nodes, profile->nodes.items, profile->nodes.count * sizeof *nodes);
    free(profile->nodes.items);
    profile->nodes.items = nodes;
    profile->nodes.capacity = capacity;
    memset(slots, 0, 2 * capacity * sizeof *slots);
    free(builder->slots);
    builder->slots = slots;
    builder->bits = bits;
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        enlist(builder, i);
    return true;
}

static uint32_t add_node(struct aux_profile_builder *builder, uint32_t parent, uint32_t site)
{
    struct aux_profile *profile = &builder->profile;
    if (profile->nodes.count == profile->nodes.capacity && !grow(builder))
        return AUX_NO_NODE;
    const uint32_t index = (uint32_t)profile->nodes.count++;
    profile->nodes.items[index] = (struct aux_profile_node){.parent = parent, .site = site};
    enlist(builder, index);
    return index;
}

uint32_t aux_profile_thread(struct aux_profile_builder *builder, struct aux_profile_thread thread)
{
    struct aux_profile *profile = &builder->profile;
    const uint64_t ids[] = {(uint64_t)thread.pid, (uint64_t)thread.tid, thread.rank};
    uint64_t key = hash_string(thread.name) + aux_hash_bytes(ids, sizeof ids);
    for (const uint32_t *index; (index = aux_table_get(&builder->index_of_thread, key)); key++)
        if (compare_threads(&profile->threads.items[*index], &thread) == 0)
            return profile->threads.items[*index].root;
    const size_t index = profile->threads.count;
    thread.root = add_node(builder, AUX_NO_NODE, (uint32_t)index);
    return thread.root != AUX_NO_NODE && keep_string(profile, &thread.name) &&
                   AUX_PUSH(&profile->threads, thread) &&
                   note_index(builder, &builder->index_of_thread, key, index)
               ? thread.root
               : AUX_NO_NODE;
}

uint32_t aux_profile_child(struct aux_profile_builder *builder, uint32_t parent, uint32_t site)
{
    if (parent == AUX_NO_NODE || site == AUX_NO_NODE)
        return AUX_NO_NODE;
    const struct probe found = probe(builder, parent, site);
    return *found.slot ? *found.slot ^ found.tag : add_node(builder, parent, site);
}

/* `sites` and `nodes` have room for where each of the other's goes. */
static bool graft(struct aux_profile_builder *builder, const struct aux_profile *other,
                  bool by_name, uint32_t *sites, uint32_t *nodes)
{
    for (size_t i = 0; i < other->sites.count; i++)
        sites[i] = aux_profile_site(builder, other->sites.items[i]);
    for (size_t i = 0; i < other->nodes.count; i++) {
        const struct aux_profile_node *node = &other->nodes.items[i];
        if (node->parent == AUX_NO_NODE) {
            const struct aux_profile_thread thread = other->threads.items[node->site];
            nodes[i] = aux_profile_thread(
                builder, by_name ? (struct aux_profile_thread){-1, -1, 0, thread.name, 0} : thread);
        } else {
            nodes[i] = aux_profile_child(builder, nodes[node->parent], sites[node->site]);
        }
        if (nodes[i] == AUX_NO_NODE)
            return false;
        aux_cost_add(&builder->profile.nodes.items[nodes[i]].self, node->self);
        builder->profile.nodes.items[nodes[i]].calls += node->calls;
    }
    return true;
}

bool aux_profile_add(struct aux_profile_builder *builder, const struct aux_profile *other,
                     bool by_name)
{
    uint32_t *map = calloc(other->sites.count + other->nodes.count + 1, sizeof *map);
    const bool added = map && graft(builder, other, by_name, map, map + other->sites.count);
    free(map);
    return added;
}

static int by_site(const void *a, const void *b, void *sites)
{
    const struct aux_profile_site *all = sites;
    return compare_sites(&all[*(const uint32_t *)a], &all[*(const uint32_t *)b]);
}

static int by_site_itself(const void *a, const void *b)
{
    return compare_sites(a, b);
}

static int by_thread(const void *a, const void *b)
{
    return compare_threads(a, b);
}

/* `scratch` has room for two numbers for each site. */
static void sort_sites(struct aux_profile *profile, uint32_t *scratch)
{
    const size_t count = profile->sites.count;
    uint32_t *order = scratch, *rank = scratch + count;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_site, profile->sites.items);
    for (uint32_t i = 0; i < count; i++)
        rank[order[i]] = i;
    AUX_SORT(&profile->sites, by_site_itself);
    AUX_EACH (node, &profile->nodes)
        if (node->parent != AUX_NO_NODE)
            node->site = rank[node->site];
}

/* Lists the nodes but for roots by site, with a counting sort. Returns how many there are. */
static size_t list_by_site(const struct aux_profile *profile, uint32_t *starts, uint32_t *list)
{
    const struct aux_profile_node *nodes = profile->nodes.items;
    memset(starts, 0, (profile->sites.count + 1) * sizeof *starts);
    AUX_EACH (node, &profile->nodes)
        if (node->parent != AUX_NO_NODE)
            starts[node->site + 1]++;
    for (size_t i = 0; i < profile->sites.count; i++)
        starts[i + 1] += starts[i];
    for (uint32_t i = 0; i < profile->nodes.count; i++)
        if (nodes[i].parent != AUX_NO_NODE)
            list[starts[nodes[i].site]++] = i;
    return profile->nodes.count - profile->threads.count;
}

/*
 * Gives each node its place in preorder, with no recursion: a parent was made before its children,
 * so one pass backwards gives the sizes of the subtrees, and one forwards turns offsets from
 * parents into places. `sizes` and `places` are zeroed.
 */
static void place_nodes(struct aux_profile *profile, const uint32_t *list, size_t listed,
                        uint32_t *sizes, uint32_t *places)
{
    const struct aux_profile_node *nodes = profile->nodes.items;
    const size_t count = profile->nodes.count;
    for (size_t i = count; i--;) {
        sizes[i]++;
        if (nodes[i].parent != AUX_NO_NODE)
            sizes[nodes[i].parent] += sizes[i];
    }
    uint32_t next = 0;
    AUX_EACH (thread, &profile->threads) {
        places[thread->root] = next;
        next += sizes[thread->root];
    }
    /* Children take their room from the end of their parent's, the last first. */
    uint32_t *room = memcpy(sizes + count, sizes, count * sizeof *sizes);
    for (size_t i = listed; i--;)
        places[list[i]] = room[nodes[list[i]].parent] -= sizes[list[i]];
    for (size_t i = 0; i < count; i++)
        if (nodes[i].parent != AUX_NO_NODE)
            places[i] += places[nodes[i].parent];
}

static bool move_nodes(struct aux_profile *profile, const uint32_t *places)
{
    struct aux_profile_node *moved = aux_alloc_scattered(profile->nodes.count * sizeof *moved);
    if (!moved)
        return false;
    for (size_t i = 0; i < profile->nodes.count; i++) {
        struct aux_profile_node node = profile->nodes.items[i];
        node.parent = node.parent == AUX_NO_NODE ? AUX_NO_NODE : places[node.parent];
        moved[places[i]] = node;
    }
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        struct aux_profile_thread *thread = &profile->threads.items[i];
        thread->root = places[thread->root];
        moved[thread->root].site = i;
    }
    free(profile->nodes.items);
    profile->nodes.items = moved;
    profile->nodes.capacity = profile->nodes.count;
    return true;
}

bool aux_profile_finish(struct aux_profile_builder *builder, struct aux_profile *profile)
{
    *profile = builder->profile;
    builder->profile = (struct aux_profile){0};
    free(builder->slots);
    builder->slots = NULL;
    const size_t count = profile->nodes.count;
    uint32_t *list = calloc(4 * count + 2 * profile->sites.count + 1, sizeof *list);
    if (!list)
        return false;
    uint32_t *places = list + count, *sizes = places + count, *by_sites = sizes + 2 * count;
    sort_sites(profile, by_sites);
    AUX_SORT(&profile->threads, by_thread);
    place_nodes(profile, list, list_by_site(profile, by_sites, list), sizes, places);
    const bool moved = move_nodes(profile, places);
    free(list);
    return moved;
}
