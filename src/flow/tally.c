#include "flow/tally.h"

enum {
    FIRST_BITS = 8
};

/* A pass, or with no `detail` a leap. */
struct key {
    const void *from, *to;
    uint64_t detail;
};

/* An open hash table, at most half full. Counts are modulo 2^64, so they can be taken back. */
struct counters {
    struct counter {
        struct key key;
        uint64_t count;
    } * slots;
    size_t used;
    unsigned bits;
};

struct outcomes {
    uint64_t of[2]; /* Not taken, and taken. */
};

struct aux_tally {
    struct aux_tally_terms *terms;
    struct counters passes, leaps;
    AUX_VEC(struct outcomes) nodes;            /* By their numbers, less one. */
    AUX_VEC(const struct aux_node *) numbered; /* By this tally. */
    struct aux_context asked;                  /* About last. */
    bool has_asked, selected, failed;
    const char *trail_steps[AUX_TRAIL_MAX_STEPS];
    struct aux_leap trail_leaps[AUX_TRAIL_MAX_STEPS + 1];
};

static size_t slot_count(const struct counters *counters)
{
    return (size_t)1 << counters->bits;
}

static bool init_counters(struct counters *counters, unsigned bits)
{
    *counters = (struct counters){calloc((size_t)1 << bits, sizeof(struct counter)), 0, bits};
    return counters->slots;
}

static AUX_ALWAYS_INLINE struct counter *find(const struct counters *counters, struct key key)
{
    const uint64_t mixed = (uintptr_t)key.from + ((uintptr_t)key.to + key.detail) * 0x2545f491;
    for (size_t i = aux_hash(mixed, counters->bits);; i = (i + 1) & (slot_count(counters) - 1)) {
        const struct key *held = &counters->slots[i].key;
        if ((held->from == key.from && held->to == key.to && held->detail == key.detail) ||
            !held->from)
            return &counters->slots[i];
    }
}

static bool grow(struct counters *counters)
{
    struct counters larger;
    if (!init_counters(&larger, counters->bits + 1))
        return false;
    for (size_t i = 0; i < slot_count(counters); i++)
        if (counters->slots[i].key.from)
            *find(&larger, counters->slots[i].key) = counters->slots[i];
    larger.used = counters->used;
    free(counters->slots);
    *counters = larger;
    return true;
}

static bool insert(struct counters *counters, struct key key, uint64_t count)
{
    if (2 * counters->used >= slot_count(counters) && !grow(counters))
        return false;
    *find(counters, key) = (struct counter){key, count};
    counters->used++;
    return true;
}

static AUX_ALWAYS_INLINE void add(struct aux_tally *tally, struct counters *counters,
                                  struct key key, uint64_t count)
{
    struct counter *counter = find(counters, key);
    if (AUX_LIKELY(counter->key.from))
        counter->count += count;
    else if (!insert(counters, key, count))
        tally->failed = true;
}

static void add_pass(struct aux_tally *tally, struct aux_pass pass, uint64_t count)
{
    const uint64_t detail =
        (uint64_t)pass.target_offset << 16 | (uint64_t)pass.taken << 8 | pass.instructions;
    if (count)
        add(tally, &tally->passes, (struct key){pass.block, pass.target, detail}, count);
}

static struct aux_pass pass_of(struct key key)
{
    return (struct aux_pass){key.from, key.to, (uint32_t)(key.detail >> 16), (uint8_t)key.detail,
                             key.detail >> 8 & 1};
}

struct aux_tally *aux_tally_create(struct aux_tally_terms *terms)
{
    struct aux_tally *tally = calloc(1, sizeof *tally);
    if (tally && init_counters(&tally->passes, FIRST_BITS) &&
        init_counters(&tally->leaps, FIRST_BITS)) {
        tally->terms = terms;
        return tally;
    }
    aux_tally_destroy(tally);
    return NULL;
}

void aux_tally_destroy(struct aux_tally *tally)
{
    if (!tally)
        return;
    free(tally->passes.slots);
    free(tally->leaps.slots);
    free(tally->nodes.items);
    free(tally->numbered.items);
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

void aux_tally_add_pass(struct aux_tally *tally, const struct aux_block *block,
                        unsigned instructions, bool taken, const struct aux_view *view,
                        uint64_t target)
{
    struct aux_pass pass = {.block = block, .instructions = (uint8_t)instructions, .taken = taken};
    const struct aux_mapping *mapping =
        taken && target && !aux_block_knows_target(block) ? aux_view_find(view, target) : NULL;
    if (mapping && target - mapping->start <= UINT32_MAX && !aux_view_is_ambiguous(view, target)) {
        pass.target = mapping->region;
        pass.target_offset = (uint32_t)(target - mapping->start);
    }
    add_pass(tally, pass, instructions > 0);
}

struct aux_trail aux_tally_trail(struct aux_tally *tally)
{
    return (struct aux_trail){tally->trail_steps, tally->trail_leaps};
}

static _Atomic uint32_t *number_of(const struct aux_node *node)
{
    return (_Atomic uint32_t *)&aux_node_blocks(node)->number;
}

static uint32_t index_of(const struct aux_node *node)
{
    return atomic_load_explicit(number_of(node), memory_order_relaxed) - 1;
}

static bool cover(struct aux_tally *tally, size_t count)
{
    const size_t before = tally->nodes.count;
    if (count <= before)
        return true;
    if (!AUX_RESERVE(&tally->nodes, count - before))
        return false;
    memset(tally->nodes.items + before, 0, (count - before) * sizeof(struct outcomes));
    tally->nodes.count = count;
    return true;
}

/* Numbers the node, unless another worker is first, and makes room for its counters. */
static AUX_COLD bool meet(struct aux_tally *tally, const struct aux_node *node)
{
    uint32_t none = 0;
    if (!*number_of(node) &&
        atomic_compare_exchange_strong(number_of(node), &none, ++tally->terms->nodes) &&
        !AUX_PUSH(&tally->numbered, node))
        return false;
    return cover(tally, *number_of(node));
}

/* No step depends on another, and none needs a branch, so their cache misses overlap. */
static bool add_steps(struct aux_tally *tally, const char *const *end)
{
    struct outcomes *outcomes = tally->nodes.items;
    size_t covered = tally->nodes.count;
    for (const char *const *step = tally->trail_steps; step < end; step++) {
        const size_t taken = (uintptr_t)*step & 1;
        const struct aux_node *node = (const void *)(*step - taken);
        uint32_t index = index_of(node);
        if (AUX_UNLIKELY(index >= covered)) {
            if (!meet(tally, node))
                return false;
            index = index_of(node);
            outcomes = tally->nodes.items;
            covered = tally->nodes.count;
        }
        outcomes[index].of[taken]++;
    }
    return true;
}

void aux_tally_add_trail(struct aux_tally *tally, struct aux_trail trail)
{
    tally->failed |= !add_steps(tally, trail.step);
    for (const struct aux_leap *leap = tally->trail_leaps; leap < trail.leap; leap++)
        add(tally, &tally->leaps, (struct key){leap->from, leap->to, 0}, 1);
}

static struct aux_pass whole_pass(const struct aux_block *block, bool taken)
{
    return (struct aux_pass){.block = block,
                             .instructions = block->instructions,
                             .taken = taken && aux_is_plain_branch(block->last.flags)};
}

/* A fold that loops meets its last block early, so its count of instructions says where it ends. */
static void unfold(struct aux_tally *sum, const struct aux_node *node)
{
    const uint64_t *outcomes = sum->nodes.items[index_of(node)].of;
    const struct aux_block *block = aux_node_blocks(node)->first;
    for (unsigned left = node->instructions; left > block->instructions;) {
        add_pass(sum, whole_pass(block, true), outcomes[false] + outcomes[true]);
        left -= block->instructions;
        block = block->next[!aux_isa_is_arm(block->code->isa)]; /* Only x86 folds branches. */
    }
    add_pass(sum, whole_pass(block, false), outcomes[false]);
    add_pass(sum, whole_pass(block, true), outcomes[true]);
}

/* Its steps have been counted with no target. */
static void aim(struct aux_tally *sum, struct aux_leap leap, uint64_t count)
{
    struct aux_pass pass = whole_pass(aux_node_blocks(leap.from)->last, true);
    if (!pass.taken)
        return;
    add_pass(sum, pass, -count);
    const struct aux_block *target = aux_node_blocks(leap.to)->first;
    pass.target = target->code->region;
    pass.target_offset = target->offset;
    add_pass(sum, pass, count);
}

static bool absorb(struct aux_tally *sum, const struct aux_tally *tally)
{
    if (tally->failed || !cover(sum, tally->nodes.count))
        return false;
    for (size_t i = 0; i < tally->nodes.count; i++)
        for (size_t taken = 0; taken < 2; taken++)
            sum->nodes.items[i].of[taken] += tally->nodes.items[i].of[taken];
    for (size_t i = 0; i < slot_count(&tally->passes); i++)
        add_pass(sum, pass_of(tally->passes.slots[i].key), tally->passes.slots[i].count);
    return true;
}

static void add_nodes_as_passes(struct aux_tally *sum, const struct aux_tally *tally)
{
    AUX_EACH (node, &tally->numbered)
        unfold(sum, *node);
    for (size_t i = 0; i < slot_count(&tally->leaps); i++) {
        const struct counter *leap = &tally->leaps.slots[i];
        if (leap->count)
            aim(sum, (struct aux_leap){leap->key.from, leap->key.to}, leap->count);
    }
}

bool aux_tallies_visit(struct aux_tally *const *tallies, size_t count, aux_pass_visitor *visit,
                       void *self)
{
    struct aux_tally *sum = tallies[0];
    for (size_t i = 1; i < count; i++)
        sum->failed |= !absorb(sum, tallies[i]);
    for (size_t i = 0; i < count && !sum->failed; i++)
        add_nodes_as_passes(sum, tallies[i]);
    for (size_t i = 0; i < slot_count(&sum->passes) && !sum->failed; i++) {
        const struct counter *counter = &sum->passes.slots[i];
        const struct aux_pass pass = pass_of(counter->key);
        if (counter->count && !visit(self, &pass, counter->count))
            return false;
    }
    return !sum->failed;
}
