/*
 * A large tree is far bigger than the caches, and each step in it needs the result of the last. So
 * the events go through three passes, none of which branches on their type. The first hashes each
 * stack, which needs no node, and starts to fetch a shortcut to it. The second finds the nodes and
 * starts to fetch those. The third adds to them.
 */
#include "analyse/profiler.h"

enum {
    PASS_EVENTS = 128,
    MIN_SHORTCUT_BITS = 10,
    MAX_SHORTCUT_BITS = 18,
};

/* A thread's root, or one of its open frames. */
struct level {
    uint64_t hash; /* Of the scopes up to here. */
    uint32_t node; /* The innermost, if some are inlined. */
};

/* Where one strand stands in its tree. */
struct climber {
    const struct aux_thread *thread;
    const struct aux_queue *queue;
    AUX_VEC(struct level) path; /* By depth. It counts only its root, once a frame has opened. */
    uint32_t top;               /* The node that runs. */
    struct aux_cost reading;    /* Its time and count at the last event. */
};

struct shortcut {
    const struct aux_scope *scope;
    uint32_t parent, node;
};

struct aux_profiler {
    struct aux_profile_builder builder;
    AUX_VEC(struct climber) climbers; /* By strand. */
    AUX_VEC(uint32_t) site_of_scope;  /* AUX_NO_NODE until it is needed. */
    struct shortcut *shortcuts;       /* A cache, by the hash of a level. */
    unsigned shortcut_bits;
};

/* What the passes know of one event. */
struct visit {
    struct shortcut *shortcut;
    uint32_t before, own; /* The node that ran up to it, and that of its scope. */
};

struct aux_profiler *aux_profiler_create(void)
{
    return calloc(1, sizeof(struct aux_profiler));
}

void aux_profiler_destroy(struct aux_profiler *profiler)
{
    if (!profiler)
        return;
    AUX_EACH (climber, &profiler->climbers)
        free(climber->path.items);
    free(profiler->climbers.items);
    free(profiler->site_of_scope.items);
    free(profiler->shortcuts);
    aux_profile_builder_deinit(&profiler->builder);
    free(profiler);
}

static uint32_t site_of(struct aux_profiler *profiler, const struct aux_scope *scope)
{
    while (profiler->site_of_scope.count <= scope->index)
        if (!AUX_PUSH(&profiler->site_of_scope, AUX_NO_NODE))
            return AUX_NO_NODE;
    if (profiler->site_of_scope.items[scope->index] != AUX_NO_NODE)
        return profiler->site_of_scope.items[scope->index];
    const struct aux_profile_site site = {scope->name, scope->function->binary_name,
                                          scope->file ? scope->file : "", scope->line,
                                          scope->outer ? AUX_PROFILE_INLINED : AUX_PROFILE_CALLED};
    return profiler->site_of_scope.items[scope->index] = aux_profile_site(&profiler->builder, site);
}

/* The node of `scope`, in a frame under `parent`. */
static uint32_t descend(struct aux_profiler *profiler, uint32_t parent,
                        const struct aux_scope *scope)
{
    const struct aux_scope *chain[AUX_MAX_SOURCE_FRAMES];
    size_t count = 0;
    for (; scope; scope = scope->outer)
        chain[count++] = scope;
    while (count)
        parent = aux_profile_child(&profiler->builder, parent, site_of(profiler, chain[--count]));
    return parent;
}

/* Its name may yet change, so it gets that at the end. */
static struct aux_profile_thread identify(const struct climber *climber)
{
    const struct aux_thread *thread = climber->thread;
    return thread ? (struct aux_profile_thread){thread->pid, thread->tid, thread->index, "", 0}
                  : (struct aux_profile_thread){-1, -1, climber->queue->index, "", 0};
}

/* NULL when memory runs out. */
static struct climber *climber_of(struct aux_profiler *profiler, const struct aux_strand *strand)
{
    while (profiler->climbers.count <= strand->index)
        if (!AUX_PUSH(&profiler->climbers, (struct climber){0}))
            return NULL;
    struct climber *climber = &profiler->climbers.items[strand->index];
    climber->thread = strand->context.thread;
    climber->queue = strand->queue;
    return climber;
}

static bool take_root(struct aux_profiler *profiler, struct climber *climber)
{
    climber->top = aux_profile_thread(&profiler->builder, identify(climber));
    return climber->top != AUX_NO_NODE &&
           AUX_PUSH(&climber->path, (struct level){climber->top + 1, climber->top});
}

/* Keeps two or more for each node, until a larger cache would be no nearer than the tree. */
static bool grow_shortcuts(struct aux_profiler *profiler)
{
    const unsigned bits = AUX_MAX(profiler->shortcut_bits + 2, MIN_SHORTCUT_BITS);
    if (bits > MAX_SHORTCUT_BITS ||
        (profiler->shortcuts && !(profiler->builder.profile.nodes.count >> (bits - 3))))
        return true;
    free(profiler->shortcuts);
    profiler->shortcuts = aux_alloc_scattered(sizeof *profiler->shortcuts << bits);
    if (profiler->shortcuts)
        memset(profiler->shortcuts, 0, sizeof *profiler->shortcuts << bits);
    profiler->shortcut_bits = profiler->shortcuts ? bits : 0;
    return profiler->shortcuts;
}

static AUX_COLD uint32_t absence_node(struct aux_profiler *profiler, uint32_t parent,
                                      enum aux_absence absence)
{
    const struct aux_profile_site site = {aux_absence_name(absence), "[out of sight]", "", 0,
                                          AUX_PROFILE_AWAY};
    return aux_profile_child(&profiler->builder, parent,
                             aux_profile_site(&profiler->builder, site));
}

static void hash_stacks(const struct aux_profiler *profiler, struct level *path,
                        const struct aux_call_event *events, size_t count, struct visit *visits)
{
    for (size_t i = 0; i < count; i++) {
        struct level *level = &path[events[i].depth];
        const uint64_t outer = level->hash << 23 | level->hash >> 41;
        level[1].hash = aux_hash(outer ^ (uintptr_t)events[i].scope, 64);
        visits[i].shortcut = &profiler->shortcuts[level[1].hash >> (64 - profiler->shortcut_bits)];
        __builtin_prefetch(visits[i].shortcut);
    }
}

static bool find_nodes(struct aux_profiler *profiler, struct climber *climber,
                       const struct aux_call_event *events, size_t count, struct visit *visits)
{
    uint32_t top = climber->top;
    for (size_t i = 0; i < count; i++) {
        const struct aux_call_event *event = &events[i];
        struct level *level = &climber->path.items[event->depth];
        struct shortcut *shortcut = visits[i].shortcut;
        const uint32_t parent = level->node;
        if (AUX_UNLIKELY(shortcut->scope != event->scope || shortcut->parent != parent ||
                         !event->scope))
            *shortcut =
                (struct shortcut){event->scope, parent, descend(profiler, parent, event->scope)};
        const uint32_t node = shortcut->node;
        if (AUX_UNLIKELY(event->type == AUX_CALL_BACK) &&
            event->time != (i ? event[-1].time : climber->reading.time))
            top = absence_node(profiler, top, event->absence);
        if (AUX_UNLIKELY(node == AUX_NO_NODE || top == AUX_NO_NODE))
            return false;
        __builtin_prefetch(&profiler->builder.profile.nodes.items[node]);
        visits[i].before = top;
        visits[i].own = level[1].node = node;
        top = level[event->type != AUX_CALL_LEAVE].node;
    }
    climber->top = top;
    return true;
}

static void charge(struct aux_profile_node *nodes, struct climber *climber,
                   const struct aux_call_event *events, size_t count, const struct visit *visits)
{
    struct aux_cost last = climber->reading;
    for (size_t i = 0; i < count; i++) {
        const struct aux_cost now = {events[i].instructions, events[i].time};
        aux_cost_add(&nodes[visits[i].before].self,
                     (struct aux_cost){now.instructions - last.instructions, now.time - last.time});
        nodes[visits[i].own].calls +=
            (events[i].type == AUX_CALL_ENTER) & (events[i].manner != AUX_BY_CUT);
        last = now;
    }
    climber->reading = last;
}

/* No event lies more than one frame deeper than the one before it. */
static bool climb(struct aux_profiler *profiler, struct climber *climber,
                  const struct aux_call_event *events, size_t count)
{
    if (!AUX_RESERVE(&climber->path, events->depth + count + 1) || !grow_shortcuts(profiler))
        return false;
    struct visit visits[PASS_EVENTS];
    hash_stacks(profiler, climber->path.items, events, count, visits);
    if (!find_nodes(profiler, climber, events, count, visits))
        return false;
    charge(profiler->builder.profile.nodes.items, climber, events, count, visits);
    return true;
}

struct aux_error *aux_profiler_take(void *self, const struct aux_strand *strand,
                                    const struct aux_call_event *events, size_t count)
{
    struct aux_profiler *profiler = self;
    struct climber *climber = climber_of(profiler, strand);
    AUX_TRY_ALLOC(climber);
    size_t done = 0;
    while (!climber->path.count && done < count && !events[done].scope)
        done++;
    AUX_TRY_ALLOC(climber->path.count || done == count || take_root(profiler, climber));
    for (; done < count; done += PASS_EVENTS)
        AUX_TRY_ALLOC(climb(profiler, climber, events + done, AUX_MIN(count - done, PASS_EVENTS)));
    return NULL;
}

/* A root has gathered the time in gaps, and inlined code the calls of the function it starts. */
static void tidy(struct aux_profile *profile)
{
    for (size_t i = profile->nodes.count; i--;) {
        struct aux_profile_node *node = &profile->nodes.items[i];
        if (node->parent == AUX_NO_NODE) {
            node->self.time = 0;
        } else if (profile->sites.items[node->site].kind == AUX_PROFILE_INLINED) {
            profile->nodes.items[node->parent].calls += node->calls;
            node->calls = 0;
        }
    }
}

static bool name_thread(struct aux_profile *profile, const struct climber *climber)
{
    struct aux_text name = {0};
    if (climber->thread)
        aux_text_add(&name, AUX_LAST(&climber->thread->names).name);
    else
        aux_queue_name(climber->queue, &name);
    const char *kept = aux_arena_strdup(&profile->strings, aux_text_string(&name));
    const bool named = kept && !name.failed;
    aux_text_deinit(&name);
    if (named)
        profile->threads.items[profile->nodes.items[climber->path.items[0].node].site].name = kept;
    return named;
}

struct aux_error *aux_profiler_finish(struct aux_profiler *profiler, struct aux_profile *profile)
{
    AUX_EACH (climber, &profiler->climbers)
        AUX_TRY_ALLOC(!climber->path.count || name_thread(&profiler->builder.profile, climber));
    free(profiler->shortcuts);
    profiler->shortcuts = NULL;
    tidy(&profiler->builder.profile);
    AUX_TRY_ALLOC(aux_profile_finish(&profiler->builder, profile));
    return NULL;
}

struct aux_error *aux_profile_compute(struct aux_profile *profile, struct aux_session *session,
                                      const struct aux_selection *selection,
                                      const struct aux_run_options *options, enum aux_detail detail,
                                      struct aux_gap_log *gaps)
{
    const struct aux_call_sink sink = {.self = aux_profiler_create(), .take = aux_profiler_take};
    AUX_TRY_ALLOC(sink.self);
    struct aux_scopes *scopes = aux_scopes_create(detail);
    struct aux_error *error =
        scopes ? aux_call_stream_run(session, selection, options, scopes, &sink, gaps)
               : aux_error_memory();
    if (!error)
        error = aux_profiler_finish(sink.self, profile);
    aux_profiler_destroy(sink.self);
    aux_scopes_destroy(scopes);
    return error;
}
