#include "analyse/edge_counter.h"

#include "base/pool.h"
#include "flow/tally.h"

struct counted_pass {
    uint64_t offset; /* Of its block, in the file. */
    uint64_t count;
    struct aux_pass pass;
};

/* What is gathered for one of the session's binaries. */
struct pile {
    struct aux_binary_id id;
    uint32_t index; /* In the result. */
    AUX_VEC(struct counted_pass) passes;
};

struct counter {
    struct aux_edges *edges;
    struct aux_gap_log *gaps;
    struct aux_session *session;
    const struct aux_selection *selection;
    struct aux_tally_terms terms;
    struct aux_tally *tallies[AUX_MAX_WORKERS];
    size_t tally_count;
    AUX_VEC(struct pile *) piles;
    struct aux_table pile_of; /* By the address of a binary. */
    struct aux_arena arena;
};

static bool selects(const void *self, const struct aux_context *context)
{
    return aux_selects_context(self, context);
}

static struct aux_error *begin(void *self)
{
    const struct counter *counter = self;
    AUX_TRY(aux_session_check_flow(counter->session));
    return aux_session_check_selection(counter->session, counter->selection);
}

/* Only events have times. As in `stats`, a run belongs to the time of its last instruction. */
static void count_by_time(struct counter *counter, const struct aux_batch *batch)
{
    struct aux_tally *tally = counter->tallies[0];
    AUX_EACH (event, &batch->events) {
        const struct aux_context *context = aux_context_of(batch, event);
        if (aux_event_has_run(event) && event->instructions &&
            aux_selects_time(counter->selection, event->time) && aux_tally_selects(tally, context))
            aux_tally_add_pass(tally, event->block, event->instructions,
                               event->type == AUX_EVENT_BRANCH && aux_is_plain_branch(event->flags),
                               &context->view, event->target);
    }
}

static struct aux_error *admit(void *self, const struct aux_queue *queue, struct aux_batch *batch)
{
    (void)queue;
    struct counter *counter = self;
    if (counter->selection->times.count)
        count_by_time(counter, batch);
    return aux_gap_log_add(counter->gaps, batch, counter->session, counter->selection);
}

static struct pile *pile_of(struct counter *counter, struct aux_binary *binary)
{
    struct pile *pile = aux_table_get(&counter->pile_of, (uintptr_t)binary);
    if (pile)
        return pile;
    pile = aux_arena_alloc(&counter->arena, sizeof *pile);
    if (!pile || !AUX_PUSH(&counter->piles, pile) ||
        !aux_table_put(&counter->pile_of, (uintptr_t)binary, pile))
        return NULL;
    pile->id = aux_binary_id_of(binary);
    return pile;
}

/* A walk over nodes knows no target in code that we lack, so none counts. */
static void settle_target(struct aux_pass *pass)
{
    const struct aux_block *block = pass->block;
    if (pass->taken && !pass->target && aux_block_knows_target(block)) {
        pass->target = block->code->region;
        pass->target_offset = (uint32_t)(block->offset + aux_block_step(block, true));
    } else if (pass->target) {
        const struct aux_binary_file *file = aux_binary_file(pass->target->binary);
        if (!file || !aux_file_bytes_at(file, pass->target->file_offset + pass->target_offset).size)
            pass->target = NULL;
    }
}

static bool gather(void *self, const struct aux_pass *pass, uint64_t count)
{
    const struct aux_region *region = pass->block->code->region;
    struct counted_pass counted = {region->file_offset + pass->block->offset, count, *pass};
    settle_target(&counted.pass);
    struct pile *pile = pile_of(self, region->binary);
    return pile && AUX_PUSH(&pile->passes, counted) &&
           (!counted.pass.target || pile_of(self, counted.pass.target->binary));
}

static int by_id(const void *a, const void *b)
{
    return aux_binary_id_compare(&(*(struct pile *const *)a)->id, &(*(struct pile *const *)b)->id);
}

static int by_offset(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct counted_pass *)a)->offset,
                       ((const struct counted_pass *)b)->offset);
}

static int by_edge(const void *a, const void *b)
{
    return aux_edge_compare(a, b);
}

/* One file is two binaries where only some of its mappings give its build id. */
static bool join(struct pile *pile, struct pile *same)
{
    AUX_EACH (pass, &same->passes)
        if (!AUX_PUSH(&pile->passes, *pass))
            return false;
    same->passes.count = 0;
    same->index = pile->index;
    return true;
}

static bool list_binaries(struct counter *counter)
{
    struct aux_edges *edges = counter->edges;
    struct pile *last = NULL;
    AUX_SORT(&counter->piles, by_id);
    AUX_EACH (pile, &counter->piles) {
        if (last && !aux_binary_id_compare(&last->id, &(*pile)->id)) {
            if (!join(last, *pile))
                return false;
            continue;
        }
        last = *pile;
        last->index = (uint32_t)edges->binaries.count;
        struct aux_binary_id id = last->id;
        id.path = aux_arena_strdup(&edges->strings, id.path);
        id.map_path = aux_arena_strdup(&edges->strings, id.map_path);
        if (!id.path || !id.map_path ||
            !AUX_PUSH(&edges->binaries, (struct aux_binary_edges){.id = id}))
            return false;
    }
    return true;
}

static bool add_instructions(struct aux_insn_counts *list, const struct counted_pass *counted)
{
    const struct aux_block *block = counted->pass.block;
    for (unsigned i = 0, at = 0; i < counted->pass.instructions; i++) {
        const struct aux_insn insn = aux_block_insn(block, at);
        if (!aux_insn_counts_add(list, (struct aux_insn_count){counted->offset + at, counted->count,
                                                               insn.flags, insn.length, insn.exit,
                                                               (uint8_t)block->code->isa}))
            return false;
        at += insn.length;
    }
    return true;
}

static struct aux_edge edge_of(const struct counter *counter, const struct counted_pass *counted)
{
    const struct aux_pass *pass = &counted->pass;
    struct aux_edge edge = {.from = counted->offset + aux_block_last(pass->block),
                            .count = counted->count,
                            .to_binary = AUX_NOWHERE,
                            .flags = pass->block->last.flags};
    if (pass->target) {
        const struct pile *pile = aux_table_get(&counter->pile_of, (uintptr_t)pass->target->binary);
        edge.to_binary = pile->index;
        edge.to = pass->target->file_offset + pass->target_offset;
    }
    return edge;
}

static bool fill_binary(const struct counter *counter, struct pile *pile)
{
    struct aux_binary_edges *binary = &counter->edges->binaries.items[pile->index];
    struct aux_edge_list taken = {0};
    bool sound = true;
    AUX_SORT(&pile->passes, by_offset);
    AUX_EACH (counted, &pile->passes)
        sound = sound && add_instructions(&binary->instructions, counted) &&
                (!counted->pass.taken || AUX_PUSH(&taken, edge_of(counter, counted)));
    AUX_SORT(&taken, by_edge);
    AUX_EACH (edge, &taken)
        sound = sound && aux_edge_list_add(&binary->edges, *edge);
    free(taken.items);
    return sound;
}

static struct aux_error *end(void *self)
{
    struct counter *counter = self;
    AUX_TRY_ALLOC(aux_tallies_visit(counter->tallies, counter->tally_count, gather, counter) &&
                  list_binaries(counter));
    AUX_EACH (pile, &counter->piles)
        AUX_TRY_ALLOC(fill_binary(counter, *pile));
    return aux_session_check_flow(counter->session);
}

static struct aux_error *count(struct counter *counter, const struct aux_run_options *options)
{
    while (counter->tally_count < options->workers)
        AUX_TRY_ALLOC(counter->tallies[counter->tally_count++] = aux_tally_create(&counter->terms));
    const bool by_time = counter->selection->times.count;
    const struct aux_consumer consumer = {.needs = {.runs = by_time, .edges = !by_time},
                                          .times = &counter->selection->times,
                                          .tallies = counter->tallies,
                                          .self = counter,
                                          .begin = begin,
                                          .admit = admit,
                                          .end = end};
    return aux_session_run(counter->session, &consumer, options);
}

struct aux_error *aux_count_edges(struct aux_edges *edges, struct aux_gap_log *gaps,
                                  struct aux_session *session,
                                  const struct aux_selection *selection,
                                  const struct aux_run_options *options)
{
    struct counter counter = {.edges = edges,
                              .gaps = gaps,
                              .session = session,
                              .selection = selection,
                              .terms = {.selects = selects, .self = selection}};
    struct aux_error *error = count(&counter, options);
    for (size_t i = 0; i < counter.tally_count; i++)
        aux_tally_destroy(counter.tallies[i]);
    AUX_EACH (pile, &counter.piles)
        free((*pile)->passes.items);
    free(counter.piles.items);
    aux_table_deinit(&counter.pile_of);
    aux_arena_deinit(&counter.arena);
    return error;
}
