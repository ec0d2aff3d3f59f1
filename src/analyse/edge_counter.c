#include "analyse/edge_counter.h"

#include "base/pool.h"
#include "base/radix.h"
#include "flow/tally.h"

enum {
    INSTRUCTION_LISTS,
    EDGE_LISTS,
    LIST_KINDS,
};

/* The first instructions of a block. */
struct stretch {
    uint64_t offset, count;
    const struct aux_block *block;
    uint8_t instructions;
};

/* What is gathered for one of the session's binaries. */
struct pile {
    struct aux_binary_id id;
    uint32_t number, index; /* In the order of arrival, and in the result. */
    AUX_VEC(struct stretch) stretches;
    struct aux_edge_list edges; /* They give their targets' piles by number. */
};

struct counter {
    struct aux_edges *edges;
    struct aux_gap_log *gaps;
    struct aux_session *session;
    const struct aux_selection *selection;
    struct aux_tally_terms terms;
    struct aux_tally *tallies[AUX_MAX_WORKERS];
    size_t tally_count;
    AUX_VEC(struct pile *) piles; /* By number. */
    struct aux_table pile_of;     /* By the address of a binary. */
    struct pile **pile_by_index;  /* The one that takes in all of that binary. */
    struct aux_arena arena;
    _Atomic unsigned jobs_taken;
    _Atomic bool failed;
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
    *pile =
        (struct pile){.id = aux_binary_id_of(binary), .number = (uint32_t)counter->piles.count - 1};
    return pile;
}

/* A walk over nodes knows no target in code that we lack, so none counts. */
static bool add_edge(struct counter *counter, struct pile *pile, uint64_t offset,
                     const struct aux_pass *pass)
{
    const struct aux_block *block = pass->block;
    struct aux_edge edge = {.from = offset + aux_block_last(block),
                            .count = pass->taken,
                            .to_binary = AUX_NOWHERE,
                            .flags = block->last.flags};
    if (pass->target) {
        const uint64_t to = pass->target->file_offset + pass->target_offset;
        const struct aux_binary_file *file = aux_binary_file(pass->target->binary);
        if (file && aux_file_bytes_at(file, to).size) {
            const struct pile *other = pile_of(counter, pass->target->binary);
            if (!other)
                return false;
            edge.to_binary = other->number;
            edge.to = to;
        }
    } else if (aux_block_knows_target(block)) {
        edge.to_binary = pile->number;
        edge.to = offset + aux_block_step(block, true);
    }
    return AUX_PUSH(&pile->edges, edge);
}

static bool gather(void *self, const struct aux_pass *pass)
{
    const struct aux_region *region = pass->block->code->region;
    const struct stretch stretch = {region->file_offset + pass->block->offset, pass->count,
                                    pass->block, pass->instructions};
    struct pile *pile = pile_of(self, region->binary);
    return pile && (!pass->count || AUX_PUSH(&pile->stretches, stretch)) &&
           (!pass->taken || add_edge(self, pile, stretch.offset, pass));
}

static int by_id(const void *a, const void *b)
{
    return aux_binary_id_compare(&((const struct aux_binary_edges *)a)->id,
                                 &((const struct aux_binary_edges *)b)->id);
}

/* Two piles are one binary where only some mappings of a file give its build id. */
static bool list_binaries(struct counter *counter)
{
    struct aux_edges *edges = counter->edges;
    AUX_EACH (pile, &counter->piles) {
        struct aux_binary_edges binary = {.id = (*pile)->id};
        binary.id.path = aux_arena_strdup(&edges->strings, binary.id.path);
        binary.id.map_path = aux_arena_strdup(&edges->strings, binary.id.map_path);
        if (!binary.id.path || !binary.id.map_path || !AUX_PUSH(&edges->binaries, binary))
            return false;
    }
    AUX_SORT(&edges->binaries, by_id);
    size_t kept = 0;
    AUX_EACH (binary, &edges->binaries)
        if (!kept || by_id(&edges->binaries.items[kept - 1], binary))
            edges->binaries.items[kept++] = *binary;
    edges->binaries.count = kept;
    AUX_EACH (pile, &counter->piles)
        (*pile)->index = (uint32_t)(aux_edges_of(edges, &(*pile)->id) - edges->binaries.items);
    return true;
}

static bool add_stretch(struct aux_insn_counts *list, const struct stretch *stretch)
{
    const struct aux_block *block = stretch->block;
    for (unsigned i = 0, at = 0; i < stretch->instructions; i++) {
        const struct aux_insn insn = aux_block_insn(block, at);
        if (!aux_insn_counts_add(list, (struct aux_insn_count){stretch->offset + at, stretch->count,
                                                               insn.flags, insn.length, insn.exit,
                                                               (uint8_t)block->code->isa}))
            return false;
        at += insn.length;
    }
    return true;
}

static bool fill_instructions(struct aux_insn_counts *list, struct pile *pile)
{
    enum {
        AHEAD = 8,
        USUAL_INSTRUCTIONS = 8, /* More than a block has on average. */
    };
    /* Room costs nothing until it is used, and so much of it comes in huge pages. */
    list->capacity = pile->stretches.count * USUAL_INSTRUCTIONS;
    list->items = aux_alloc_scattered(list->capacity * sizeof *list->items);
    bool sound = list->items && AUX_SORT_BY(&pile->stretches, offset);
    for (size_t i = 0; i < pile->stretches.count && sound; i++) {
        __builtin_prefetch(
            pile->stretches.items[AUX_MIN(i + AHEAD, pile->stretches.count - 1)].block);
        sound = add_stretch(list, &pile->stretches.items[i]);
    }
    return sound;
}

static bool fill_edges(struct aux_edge_list *list, const struct counter *counter, struct pile *pile)
{
    AUX_EACH (edge, &pile->edges)
        if (edge->to_binary != AUX_NOWHERE)
            edge->to_binary = counter->piles.items[edge->to_binary]->index;
    bool sound = AUX_SORT_BY(&pile->edges, from);
    /* The sums take the place of their parts. */
    const struct aux_edge_list parts = pile->edges;
    *list = (struct aux_edge_list){parts.items, 0, parts.capacity};
    pile->edges = (struct aux_edge_list){0};
    for (size_t first = 0, end = 0; first < parts.count && sound; first = end) {
        while (end < parts.count && parts.items[end].from == parts.items[first].from)
            end++;
        if (end - first > 1)
            aux_edge_list_sort(&(struct aux_edge_list){parts.items + first, end - first, 0});
        for (size_t i = first; i < end && sound; i++)
            sound = aux_edge_list_add(list, parts.items[i]);
    }
    return sound;
}

/* Moves what `pile` has to `first`, which is of the same binary, to be sorted with the rest. */
static bool join_piles(struct pile *first, struct pile *pile)
{
    bool sound = true;
    AUX_EACH (stretch, &pile->stretches)
        sound = sound && AUX_PUSH(&first->stretches, *stretch);
    AUX_EACH (edge, &pile->edges)
        sound = sound && AUX_PUSH(&first->edges, *edge);
    return sound;
}

/* The two lists of a binary share nothing, so two workers can fill them. */
static void fill_lists(void *self, unsigned worker)
{
    (void)worker;
    struct counter *counter = self;
    for (unsigned job; (job = counter->jobs_taken++) < LIST_KINDS;)
        for (size_t i = 0; i < counter->edges->binaries.count && !counter->failed; i++) {
            struct aux_binary_edges *binary = &counter->edges->binaries.items[i];
            struct pile *pile = counter->pile_by_index[i];
            if (!(job == INSTRUCTION_LISTS ? fill_instructions(&binary->instructions, pile)
                                           : fill_edges(&binary->edges, counter, pile)))
                counter->failed = true;
        }
}

static struct aux_error *end(void *self)
{
    struct counter *counter = self;
    AUX_TRY_ALLOC(aux_tallies_visit(counter->tallies, counter->tally_count, gather, counter) &&
                  list_binaries(counter));
    counter->pile_by_index = calloc(counter->edges->binaries.count + 1, sizeof(struct pile *));
    AUX_TRY_ALLOC(counter->pile_by_index);
    AUX_EACH (pile, &counter->piles) {
        struct pile **first = &counter->pile_by_index[(*pile)->index];
        if (*first)
            AUX_TRY_ALLOC(join_piles(*first, *pile));
        else
            *first = *pile;
    }
    aux_pool_run((unsigned)AUX_MIN(counter->tally_count, LIST_KINDS), fill_lists, counter);
    AUX_TRY_ALLOC(!counter->failed);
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
    AUX_EACH (pile, &counter.piles) {
        free((*pile)->stretches.items);
        free((*pile)->edges.items);
    }
    free(counter.piles.items);
    free(counter.pile_by_index);
    aux_table_deinit(&counter.pile_of);
    aux_arena_deinit(&counter.arena);
    return error;
}
