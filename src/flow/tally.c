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

struct aux_tally {
    struct aux_outcomes outcomes; /* First, so that a trail leads back to its tally. */
    struct aux_tally_terms *terms;
    struct counters passes, leaps;
    AUX_VEC(const struct aux_node *) numbered; /* By this tally. */
    struct aux_context asked;                  /* About last. */
    bool has_asked, selected, failed;
    uint32_t steps[AUX_TRAIL_MAX_STEPS];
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

static size_t home(const struct counters *counters, struct key key)
{
    return aux_hash((uintptr_t)key.from + ((uintptr_t)key.to + key.detail) * 0x2545f491,
                    counters->bits);
}

static AUX_ALWAYS_INLINE struct counter *find(const struct counters *counters, struct key key)
{
    for (size_t i = home(counters, key);; i = (i + 1) & (slot_count(counters) - 1)) {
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
    free(tally->outcomes.items);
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

static bool cover(struct aux_tally *tally, size_t count)
{
    const size_t before = tally->outcomes.count;
    if (count <= before)
        return true;
    if (!AUX_RESERVE(&tally->outcomes, count - before))
        return false;
    memset(tally->outcomes.items + before, 0, (count - before) * sizeof(uint64_t));
    tally->outcomes.count = count;
    return true;
}

/* Numbers the node, unless another worker is first, and makes room for its counters. */
static bool meet(struct aux_tally *tally, const struct aux_node *node)
{
    _Atomic uint32_t *number = (_Atomic uint32_t *)&aux_node_blocks(node)->number;
    uint32_t none = 0;
    if (!*number && atomic_compare_exchange_strong(number, &none, ++tally->terms->nodes) &&
        !AUX_PUSH(&tally->numbered, node))
        return false;
    return cover(tally, (size_t)aux_outcomes_place(node) + 2);
}

uint32_t aux_trail_first_step(struct aux_outcomes *outcomes, const struct aux_node *node,
                              unsigned taken)
{
    struct aux_tally *tally = (struct aux_tally *)outcomes;
    tally->failed |= !meet(tally, node);
    if (tally->failed)
        return 0;
    const uint32_t place = aux_outcomes_place(node) + taken;
    outcomes->items[place]++;
    return place;
}

struct aux_trail aux_tally_trail(struct aux_tally *tally)
{
    return (struct aux_trail){&tally->outcomes, tally->steps, tally->trail_leaps};
}

void aux_tally_add_trail(struct aux_tally *tally, struct aux_trail trail)
{
    for (const struct aux_leap *leap = tally->trail_leaps; leap < trail.leap; leap++)
        add(tally, &tally->leaps, (struct key){leap->from, leap->to, 0}, 1);
}

void aux_tally_drop_trail(struct aux_tally *tally, struct aux_trail trail)
{
    for (const uint32_t *step = tally->steps; step < trail.step && !tally->failed; step++)
        tally->outcomes.items[*step]--;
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
    const uint64_t *outcomes = &sum->outcomes.items[aux_outcomes_place(node)];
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
    if (tally->failed || !cover(sum, tally->outcomes.count))
        return false;
    for (size_t i = 0; i < tally->outcomes.count; i++)
        sum->outcomes.items[i] += tally->outcomes.items[i];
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
