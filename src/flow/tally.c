#include "flow/tally.h"

#include "base/table.h"

enum {
    FIRST_BITS = 8
};

/* An open hash table, at most half full. A key is the numbers of two nodes, and so is never 0. */
struct leaps {
    struct leap_count {
        uint64_t key, count;
    } * slots;
    size_t used;
    unsigned bits;
};

struct aux_tally {
    struct aux_outcomes outcomes; /* First, so that a trail leads back to its tally. */
    struct aux_tally_terms *terms;
    struct leaps leaps;
    AUX_VEC(const struct aux_node *) numbered; /* By this tally. */

    AUX_VEC(struct aux_pass *) passes;
    struct aux_table pass_of; /* One whose hash is taken by another moves on to the next key. */
    struct aux_arena arena;

    struct aux_context asked; /* About last. */
    bool has_asked, selected, failed;

    struct aux_leap trail_leaps[AUX_TRAIL_MAX_STEPS + 1];
    uint64_t trail_keys[AUX_TRAIL_MAX_STEPS];
    uint64_t leaping[AUX_TRAIL_MAX_STEPS]; /* Indices in a path. */
};

static size_t slot_count(const struct leaps *leaps)
{
    return (size_t)1 << leaps->bits;
}

static bool init_leaps(struct leaps *leaps, unsigned bits)
{
    const size_t size = sizeof *leaps->slots << bits;
    *leaps = (struct leaps){aux_alloc_scattered(size), 0, bits};
    return leaps->slots && memset(leaps->slots, 0, size);
}

static AUX_ALWAYS_INLINE struct leap_count *find_leap(const struct leaps *leaps, uint64_t key)
{
    size_t i = aux_hash(key, leaps->bits);
    while (leaps->slots[i].key != key && leaps->slots[i].key)
        i = (i + 1) & (slot_count(leaps) - 1);
    return &leaps->slots[i];
}

static bool grow_leaps(struct leaps *leaps)
{
    struct leaps larger;
    if (!init_leaps(&larger, leaps->bits + 1))
        return false;
    for (size_t i = 0; i < slot_count(leaps); i++)
        if (leaps->slots[i].key)
            *find_leap(&larger, leaps->slots[i].key) = leaps->slots[i];
    larger.used = leaps->used;
    free(leaps->slots);
    *leaps = larger;
    return true;
}

static AUX_ALWAYS_INLINE bool add_leap(struct leaps *leaps, uint64_t key, uint64_t count)
{
    struct leap_count *slot = find_leap(leaps, key);
    slot->count += count;
    if (AUX_LIKELY(slot->key))
        return true;
    slot->key = key;
    return 2 * ++leaps->used < slot_count(leaps) || grow_leaps(leaps);
}

struct aux_tally *aux_tally_create(struct aux_tally_terms *terms)
{
    struct aux_tally *tally = calloc(1, sizeof *tally);
    if (tally && init_leaps(&tally->leaps, FIRST_BITS)) {
        tally->terms = terms;
        return tally;
    }
    free(tally);
    return NULL;
}

void aux_tally_destroy(struct aux_tally *tally)
{
    if (!tally)
        return;
    free(tally->outcomes.items);
    free(tally->leaps.slots);
    free(tally->numbered.items);
    free(tally->passes.items);
    aux_table_deinit(&tally->pass_of);
    aux_arena_deinit(&tally->arena);
    free(tally);
}

bool aux_tally_selects(struct aux_tally *tally, const struct aux_context *context)
{
    if (!tally->has_asked || context->thread != tally->asked.thread ||
        context->comm != tally->asked.comm || context->cpu != tally->asked.cpu) {
        tally->has_asked = true;
        tally->asked = *context;
        tally->selected = tally->terms->selects(tally->terms->self, context);
    }
    return tally->selected;
}

/* Finds the pass that is like `wanted`, or adds it. NULL when memory runs out. */
static struct aux_pass *find_pass(struct aux_tally *tally, const struct aux_pass *wanted)
{
    uint64_t key = (uintptr_t)wanted->block * AUX_BLOCK_MAX_INSTRUCTIONS + wanted->instructions +
                   ((uintptr_t)wanted->target + wanted->target_offset) * 0x2545f4914f6cdd1d;
    struct aux_pass *pass;
    for (; (pass = aux_table_get(&tally->pass_of, key)); key++)
        if (pass->block == wanted->block && pass->instructions == wanted->instructions &&
            pass->target == wanted->target && pass->target_offset == wanted->target_offset)
            return pass;
    pass = aux_arena_alloc(&tally->arena, sizeof *pass);
    if (!pass || !AUX_PUSH(&tally->passes, pass))
        return NULL;
    *pass = *wanted;
    return aux_table_put(&tally->pass_of, key, pass) ? pass : NULL;
}

void aux_tally_add_pass(struct aux_tally *tally, const struct aux_block *block,
                        unsigned instructions, bool taken, const struct aux_view *view,
                        uint64_t target)
{
    struct aux_pass wanted = {.block = block, .instructions = (uint8_t)instructions};
    const struct aux_mapping *mapping =
        taken && target && !aux_block_knows_target(block) ? aux_view_find(view, target) : NULL;
    if (mapping && target - mapping->start <= UINT32_MAX && !aux_view_is_ambiguous(view, target)) {
        wanted.target = mapping->region;
        wanted.target_offset = (uint32_t)(target - mapping->start);
    }
    struct aux_pass *pass = find_pass(tally, &wanted);
    tally->failed |= !pass;
    if (pass) {
        pass->count++;
        pass->taken += taken;
    }
}

static bool cover(struct aux_outcomes *outcomes, size_t count)
{
    if (count <= outcomes->count)
        return true;
    if (!AUX_RESERVE(outcomes, count - outcomes->count))
        return false;
    memset(outcomes->items + outcomes->count, 0, (count - outcomes->count) * sizeof(uint64_t));
    outcomes->count = count;
    return true;
}

/* Numbers the node, unless another worker is first. */
static AUX_COLD uint32_t give_number(struct aux_tally *tally, const struct aux_node *node)
{
    _Atomic uint32_t *number = (_Atomic uint32_t *)&aux_node_blocks(node)->number;
    uint32_t none = 0;
    if (atomic_compare_exchange_strong(number, &none, ++tally->terms->nodes))
        tally->failed |= !AUX_PUSH(&tally->numbered, node);
    return *number;
}

static uint32_t number_of(struct aux_tally *tally, const struct aux_node *node)
{
    const uint32_t number =
        atomic_load_explicit(&aux_node_blocks(node)->number, memory_order_acquire);
    return AUX_LIKELY(number) ? number : give_number(tally, node);
}

void aux_trail_first_step(struct aux_outcomes *outcomes, const struct aux_node *node,
                          unsigned taken)
{
    struct aux_tally *tally = (struct aux_tally *)outcomes;
    const size_t number = number_of(tally, node);
    tally->failed |= !cover(outcomes, 2 * number);
    const uint32_t place = aux_outcomes_place(node) + taken;
    if (!tally->failed)
        outcomes->items[place]++;
}

struct aux_trail aux_tally_trail(struct aux_tally *tally)
{
    return (struct aux_trail){&tally->outcomes, tally->trail_leaps};
}

static uint64_t leap_key(uint32_t from, uint32_t to)
{
    return (uint64_t)from << 32 | to;
}

/* In two loops, so that the cache misses overlap. */
static void add_leap_keys(struct aux_tally *tally, size_t count)
{
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&tally->leaps.slots[aux_hash(tally->trail_keys[i], tally->leaps.bits)]);
    bool sound = !tally->failed;
    for (size_t i = 0; i < count && sound; i++)
        sound = add_leap(&tally->leaps, tally->trail_keys[i], 1);
    tally->failed = !sound;
}

void aux_tally_add_trail(struct aux_tally *tally, struct aux_trail trail)
{
    const size_t count = (size_t)(trail.leap - tally->trail_leaps);
    for (size_t i = 0; i < count; i++) {
        const struct aux_leap leap = tally->trail_leaps[i];
        tally->trail_keys[i] = leap_key(number_of(tally, leap.from), number_of(tally, leap.to));
    }
    add_leap_keys(tally, count);
}

/*
 * Counts the steps and lists those that leap, whose number it gives. Nothing branches on a step's
 * kind, or reads its node's hot fields.
 */
static size_t count_steps(struct aux_tally *tally, const aux_step *steps, size_t count)
{
    _Static_assert(AUX_STEP_LEAPS == sizeof *tally->leaping, "a step's flag moves the list on");
    uint64_t *outcomes = tally->outcomes.items;
    size_t covered = tally->outcomes.count;
    uint64_t *leaping = tally->leaping;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const aux_step step = steps[i];
        const uint32_t place = aux_outcomes_place(aux_step_node(step)) + aux_step_is_taken(step);
        if (AUX_LIKELY(place < covered)) {
            outcomes[place]++;
        } else {
            aux_trail_first_step(&tally->outcomes, aux_step_node(step), aux_step_is_taken(step));
            outcomes = tally->outcomes.items;
            covered = tally->outcomes.count;
        }
        *leaping = i;
        leaping = (void *)((char *)leaping + ((uintptr_t)step & AUX_STEP_LEAPS));
    }
    return (size_t)(leaping - tally->leaping);
}

void aux_tally_add_path(struct aux_tally *tally, const aux_step *steps, size_t count,
                        const struct aux_node *end)
{
    size_t leaps = count_steps(tally, steps, count);
    if (!end && leaps && aux_step_leaps(steps[count - 1]))
        leaps--;
    for (size_t i = 0; i < leaps; i++) {
        const size_t at = tally->leaping[i];
        const struct aux_node *to = at + 1 < count ? aux_step_node(steps[at + 1]) : end;
        tally->trail_keys[i] =
            leap_key(number_of(tally, aux_step_node(steps[at])), number_of(tally, to));
    }
    add_leap_keys(tally, leaps);
}

/* The sum of all tallies, on its way to a visitor. */
struct harvest {
    struct aux_tally *sum;
    const struct aux_node_blocks **blocks; /* Of each node, by its number less one. */
    aux_pass_visitor *visit;
    void *self;
};

static bool absorb(struct harvest *harvest, const struct aux_tally *tally)
{
    AUX_EACH (node, &tally->numbered)
        harvest->blocks[aux_outcomes_place(*node) / 2] = aux_node_blocks(*node);
    struct aux_tally *sum = harvest->sum;
    for (size_t i = 0; tally != sum && i < tally->outcomes.count; i++)
        sum->outcomes.items[i] += tally->outcomes.items[i];
    bool sound = !tally->failed;
    for (size_t i = 0; tally != sum && i < slot_count(&tally->leaps) && sound; i++)
        if (tally->leaps.slots[i].key)
            sound = add_leap(&sum->leaps, tally->leaps.slots[i].key, tally->leaps.slots[i].count);
    return sound;
}

static bool visit_whole(const struct harvest *harvest, struct aux_pass pass)
{
    pass.instructions = pass.block->instructions;
    if (!aux_is_plain_branch(pass.block->last.flags))
        pass.taken = 0;
    return harvest->visit(harvest->self, &pass);
}

/* A leap tells of a branch that a step has counted, so the step is left with its instructions. */
static bool visit_leaps(const struct harvest *harvest)
{
    const struct leaps *leaps = &harvest->sum->leaps;
    for (const struct leap_count *leap = leaps->slots; leap < leaps->slots + slot_count(leaps);
         leap++) {
        if (!leap->key)
            continue;
        const size_t from = (leap->key >> 32) - 1;
        harvest->sum->outcomes.items[2 * from + true] -= leap->count;
        harvest->sum->outcomes.items[2 * from + false] += leap->count;
        const struct aux_block *target = harvest->blocks[(uint32_t)leap->key - 1]->first;
        if (!visit_whole(harvest, (struct aux_pass){.block = harvest->blocks[from]->last,
                                                    .taken = leap->count,
                                                    .target = target->code->region,
                                                    .target_offset = target->offset}))
            return false;
    }
    return true;
}

/* A fold that loops meets its last block early, so its count of instructions says where it ends. */
static bool visit_node(const struct harvest *harvest, const struct aux_node *node)
{
    const uint64_t *outcomes = &harvest->sum->outcomes.items[aux_outcomes_place(node)];
    const uint64_t count = outcomes[false] + outcomes[true];
    struct aux_pass pass = {.block = aux_node_blocks(node)->first, .count = count, .taken = count};
    for (unsigned left = node->instructions; count && left > pass.block->instructions;) {
        if (!visit_whole(harvest, pass))
            return false;
        left -= pass.block->instructions;
        /* Only x86 folds branches. */
        pass.block = pass.block->next[!aux_isa_is_arm(pass.block->code->isa)];
    }
    pass.taken = outcomes[true];
    return !count || visit_whole(harvest, pass);
}

static bool visit_tally(const struct harvest *harvest, const struct aux_tally *tally)
{
    AUX_EACH (node, &tally->numbered)
        if (!visit_node(harvest, *node))
            return false;
    AUX_EACH (pass, &tally->passes)
        if (!harvest->visit(harvest->self, *pass))
            return false;
    return true;
}

bool aux_tallies_visit(struct aux_tally *const *tallies, size_t count, aux_pass_visitor *visit,
                       void *self)
{
    const size_t nodes = tallies[0]->terms->nodes;
    struct harvest harvest = {tallies[0], calloc(nodes + 1, sizeof *harvest.blocks), visit, self};
    bool sound = harvest.blocks && cover(&harvest.sum->outcomes, 2 * nodes);
    for (size_t i = 0; i < count && sound; i++)
        sound = absorb(&harvest, tallies[i]);
    sound = sound && visit_leaps(&harvest);
    for (size_t i = 0; i < count && sound; i++)
        sound = visit_tally(&harvest, tallies[i]);
    free(harvest.blocks);
    return sound;
}
