#include "decode/pt/count.h"

#include "decode/pt/lane.h"

enum {
    MAX_BURST = UINT16_MAX / AUX_NODE_MAX_INSTRUCTIONS /* So that its sums fit in 16 bits. */
};

_Static_assert(!(AUX_EXIT_CONDITIONAL & AUX_STEP_LEAPS) &&
                   (AUX_EXIT_INDIRECT & AUX_EXIT_RETURN & AUX_STEP_LEAPS) != 0,
               "a step takes that bit from its node's exit");

/* A node's three counts, and its last two fields along with them, so that one addition does for
 * all. */
typedef uint16_t sums __attribute__((vector_size(8)));

/* A lane during a burst of steps. It lives in registers, as far as they go. */
struct pace {
    struct aux_node *node;
    void **top;
    sums sums;
    aux_step *steps; /* Indexed as the tokens are, so that only a slow step moves it. */
    const uint8_t *tokens;
    const uintptr_t *addends;
};

/* Constants in each copy of the loop. */
struct variant {
    unsigned lanes;
    bool compresses_returns, keeps_path;
};

/* Hides a value from the compiler, which would else make branches and spills of what uses it. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

/* False, with nothing changed, for a step that is not one of the common ones. */
static AUX_ALWAYS_INLINE bool step(struct pace *pace, size_t at, struct variant variant)
{
    struct aux_node *const node = pace->node;
    size_t token = pace->tokens[at];
    uintptr_t sum = pace->addends[token];
    OPAQUE(sum);
    token &= AUX_PT_TOKEN_TAKEN; /* A TIP's is even. */
    uintptr_t back = variant.compresses_returns ? (uintptr_t)*pace->top : AUX_MARK_UNSET;
    OPAQUE(back);
    sum += (uintptr_t)atomic_load_explicit(&node->links[token], memory_order_acquire);
    sum = sum ? sum : back;
    OPAQUE(sum);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): node.h says why this is a node. */
    struct aux_node *const next = (void *)sum;
    if (AUX_UNLIKELY(sum & AUX_MARK_MASK))
        return false;

    sums counts;
    memcpy(&counts, (const char *)node + offsetof(struct aux_node, instructions), sizeof counts);
    pace->sums += counts;
    if (variant.compresses_returns) {
        pace->top[1] = atomic_load_explicit(&node->links[AUX_LINK_RETURN], memory_order_acquire);
        pace->top += node->rise;
    }
    if (variant.keeps_path)
        pace->steps[at] = aux_step_of(node, token + (node->exit & AUX_STEP_LEAPS));
    pace->node = next;
    return true;
}

/* False if the lane's run has failed, which leaves the lane with no node. */
static AUX_ALWAYS_INLINE bool step_slowly(struct aux_pt_lane *lane, struct pace *pace, size_t at,
                                          struct variant variant)
{
    if (variant.compresses_returns)
        lane->top = pace->top;
    if (variant.keeps_path)
        lane->step = pace->steps + at;
    lane->node = aux_pt_lane_step(lane, pace->node, lane->at + at);
    if (!lane->node)
        return false;
    pace->node = lane->node;
    pace->top = lane->top;
    if (variant.keeps_path)
        pace->steps = lane->step - (at + 1);
    return true;
}

/* Takes `steps` tokens in each lane, or fewer if one of them fails. */
static AUX_ALWAYS_INLINE void burst(struct aux_pt_lane *const *lanes, size_t steps,
                                    struct variant variant)
{
    struct pace paces[AUX_MAX_ABREAST];
#pragma GCC unroll 8
    for (unsigned i = 0; i < variant.lanes; i++) {
        const struct aux_pt_lane *lane = lanes[i];
        paces[i] = (struct pace){.node = lane->node,
                                 .top = lane->top,
                                 .steps = lane->step,
                                 .tokens = lane->run.tokens + lane->at,
                                 .addends = lane->addends};
        OPAQUE(paces[i].tokens);
        OPAQUE(paces[i].addends);
    }
    for (size_t at = 0; at < steps; at++) {
        OPAQUE(at);
#pragma GCC unroll 8
        for (unsigned i = 0; i < variant.lanes; i++)
            if (AUX_UNLIKELY(!step(&paces[i], at, variant)) &&
                !step_slowly(lanes[i], &paces[i], at, variant))
                steps = at + 1;
    }
#pragma GCC unroll 8
    for (unsigned i = 0; i < variant.lanes; i++) {
        struct aux_pt_lane *lane = lanes[i];
        const sums sum = paces[i].sums;
        aux_counts_add(&lane->counts, &(struct aux_counts){sum[0], sum[1], sum[2]});
        lane->node = lane->node ? paces[i].node : NULL;
        lane->at += steps;
        if (variant.compresses_returns)
            lane->top = paces[i].top;
        if (variant.keeps_path)
            lane->step = paces[i].steps + steps;
    }
}

static AUX_ALWAYS_INLINE void burst_by_width(struct aux_pt_lane *const *lanes, unsigned count,
                                             size_t steps, bool compresses, bool keeps_path)
{
    _Static_assert(AUX_MAX_ABREAST == 4, "there is a copy of the loop for each number of lanes");
    if (count == 4)
        burst(lanes, steps, (struct variant){4, compresses, keeps_path});
    else if (count == 3)
        burst(lanes, steps, (struct variant){3, compresses, keeps_path});
    else if (count == 2)
        burst(lanes, steps, (struct variant){2, compresses, keeps_path});
    else
        burst(lanes, steps, (struct variant){1, compresses, keeps_path});
}

/* Walks as far as all lanes can go. Their walkers have one decoder, and one consumer. */
static __attribute__((noinline)) void walk(struct aux_pt_lane *const *lanes, unsigned count)
{
    size_t steps = MAX_BURST;
    for (unsigned i = 0; i < count; i++)
        steps = AUX_MIN(steps, lanes[i]->end - lanes[i]->at);
    const bool compresses = lanes[0]->walker->config->compresses_returns;
    const bool keeps_path = lanes[0]->step;
    if (compresses && keeps_path)
        burst_by_width(lanes, count, steps, true, true);
    else if (compresses)
        burst_by_width(lanes, count, steps, true, false);
    else if (keeps_path)
        burst_by_width(lanes, count, steps, false, true);
    else
        burst_by_width(lanes, count, steps, false, false);
}

/* Sees to it that the lane has a token to take. False once the source has nothing for it. */
static bool supply(struct aux_pt_lane *lane, unsigned number, aux_walker_source *source, void *self)
{
    while (!lane->walker || !lane->node || lane->at == lane->end) {
        if (lane->walker && aux_pt_lane_extend(lane))
            break;
        if (lane->walker)
            aux_pt_lane_commit(lane);
        while (!lane->walker || !aux_pt_lane_load(lane))
            if (!(lane->walker = source(self, number)))
                return false;
    }
    return true;
}

/* They are large, so each worker makes them once. NULL when memory runs out. */
static struct aux_pt_lane *lanes_of(struct aux_finder *finder)
{
    if (!finder->lanes) {
        struct aux_pt_lane *lanes = calloc(AUX_MAX_ABREAST, sizeof *lanes);
        for (unsigned i = 0; lanes && i < AUX_MAX_ABREAST; i++)
            aux_pt_lane_init(&lanes[i]);
        finder->lanes = lanes;
    }
    return finder->lanes;
}

bool aux_pt_count_abreast(struct aux_finder *finder, aux_walker_source *source, void *self)
{
    struct aux_pt_lane *const all = lanes_of(finder);
    if (!all)
        return false;
    struct aux_pt_lane *busy[AUX_MAX_ABREAST];
    for (unsigned i = 0; i < AUX_MAX_ABREAST; i++)
        busy[i] = &all[i];
    for (unsigned count = AUX_MAX_ABREAST;; walk(busy, count)) {
        for (unsigned i = count; i--;)
            if (!supply(busy[i], (unsigned)(busy[i] - all), source, self))
                busy[i] = busy[--count];
        if (!count)
            return true;
    }
}
