#include "analyse/profiler.h"

/* Where one strand stands in its tree. */
struct climber {
    const struct aux_thread *thread;
    const struct aux_queue *queue;
    AUX_VEC(uint32_t) path;  /* Its root, and then the innermost node of each open frame. */
    struct aux_cost reading; /* Its time and count at the last event. */
};

struct aux_profiler {
    struct aux_profile_builder builder;
    AUX_VEC(struct climber) climbers; /* By strand. */
    AUX_VEC(uint32_t) site_of_scope;  /* AUX_NO_NODE until it is needed. */
};

static const char *const absence_names[AUX_AWAY_COUNT] = {
    [AUX_AWAY_SYSCALL] = "[syscall]",   [AUX_AWAY_INTERRUPT] = "[interrupt]",
    [AUX_AWAY_BLOCKED] = "[blocked]",   [AUX_AWAY_PREEMPTED] = "[preempted]",
    [AUX_AWAY_UNTRACED] = "[untraced]",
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
    aux_profile_builder_deinit(&profiler->builder);
    free(profiler);
}

static AUX_COLD uint32_t add_site(struct aux_profiler *profiler, const struct aux_scope *scope)
{
    while (profiler->site_of_scope.count <= scope->index)
        if (!AUX_PUSH(&profiler->site_of_scope, AUX_NO_NODE))
            return AUX_NO_NODE;
    const struct aux_profile_site site = {scope->name, scope->function->binary_name,
                                          scope->file ? scope->file : "", scope->line,
                                          scope->outer ? AUX_PROFILE_INLINED : AUX_PROFILE_CALLED};
    return profiler->site_of_scope.items[scope->index] = aux_profile_site(&profiler->builder, site);
}

static AUX_ALWAYS_INLINE uint32_t child_for(struct aux_profiler *profiler, uint32_t parent,
                                            const struct aux_scope *scope)
{
    const uint32_t site = scope->index < profiler->site_of_scope.count
                              ? profiler->site_of_scope.items[scope->index]
                              : AUX_NO_NODE;
    return aux_profile_child(&profiler->builder, parent,
                             AUX_LIKELY(site != AUX_NO_NODE) ? site : add_site(profiler, scope));
}

/* The node of `scope` in a frame under `parent`. A call counts for the function that has the frame.
 */
static AUX_ALWAYS_INLINE uint32_t descend(struct aux_profiler *profiler, uint32_t parent,
                                          const struct aux_scope *scope, bool is_call)
{
    const struct aux_scope *inlined[AUX_MAX_SOURCE_FRAMES];
    size_t count = 0;
    for (; AUX_UNLIKELY(scope->outer); scope = scope->outer)
        inlined[count++] = scope;
    uint32_t node = child_for(profiler, parent, scope);
    if (AUX_LIKELY(node != AUX_NO_NODE))
        profiler->builder.profile.nodes.items[node].calls += is_call;
    while (count)
        node = child_for(profiler, node, inlined[--count]);
    return node;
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

static bool enter(struct aux_profiler *profiler, struct climber *climber,
                  const struct aux_call_event *event)
{
    if (AUX_UNLIKELY(!climber->path.count) &&
        (!AUX_PUSH(&climber->path, aux_profile_thread(&profiler->builder, identify(climber))) ||
         climber->path.items[0] == AUX_NO_NODE))
        return false;
    const uint32_t node = descend(profiler, AUX_LAST(&climber->path), event->scope,
                                  event->type == AUX_CALL_ENTER && event->manner != AUX_BY_CUT);
    return node != AUX_NO_NODE && AUX_PUSH(&climber->path, node);
}

static AUX_COLD uint32_t absence_node(struct aux_profiler *profiler, uint32_t parent,
                                      enum aux_absence absence)
{
    const struct aux_profile_site site = {absence_names[absence], "[out of sight]", "", 0,
                                          AUX_PROFILE_AWAY};
    return aux_profile_child(&profiler->builder, parent,
                             aux_profile_site(&profiler->builder, site));
}

/* Charges what has passed since the last event to the innermost frame. */
static AUX_ALWAYS_INLINE bool charge(struct aux_profiler *profiler, struct climber *climber,
                                     const struct aux_call_event *event)
{
    const struct aux_cost cost = {event->instructions - climber->reading.instructions,
                                  event->time - climber->reading.time};
    climber->reading = (struct aux_cost){event->instructions, event->time};
    if (climber->path.count < 2)
        return true;
    uint32_t node = AUX_LAST(&climber->path);
    if (AUX_UNLIKELY(event->type == AUX_CALL_BACK) && cost.time &&
        (node = absence_node(profiler, node, event->absence)) == AUX_NO_NODE)
        return false;
    aux_cost_add(&profiler->builder.profile.nodes.items[node].self, cost);
    return true;
}

struct aux_error *aux_profiler_take(void *self, const struct aux_strand *strand,
                                    const struct aux_call_event *events, size_t count)
{
    struct aux_profiler *profiler = self;
    struct climber *climber = climber_of(profiler, strand);
    AUX_TRY_ALLOC(climber);
    for (const struct aux_call_event *event = events; event < events + count; event++) {
        if (event->type == AUX_CALL_PTWRITE)
            continue;
        AUX_TRY_ALLOC(charge(profiler, climber, event));
        climber->path.count -= event->type == AUX_CALL_LEAVE || event->type == AUX_CALL_MOVE;
        if (event->type == AUX_CALL_ENTER || event->type == AUX_CALL_MOVE)
            AUX_TRY_ALLOC(enter(profiler, climber, event));
    }
    return NULL;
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
        profile->threads.items[profile->nodes.items[climber->path.items[0]].site].name = kept;
    return named;
}

struct aux_error *aux_profiler_finish(struct aux_profiler *profiler, struct aux_profile *profile)
{
    AUX_EACH (climber, &profiler->climbers)
        AUX_TRY_ALLOC(!climber->path.count || name_thread(&profiler->builder.profile, climber));
    AUX_TRY_ALLOC(aux_profile_finish(&profiler->builder, profile));
    return NULL;
}

struct aux_error *aux_profile_compute(struct aux_profile *profile, struct aux_session *session,
                                      const struct aux_selection *selection,
                                      const struct aux_run_options *options, enum aux_detail detail,
                                      struct aux_gap_log *gaps)
{
    struct aux_scopes *scopes = aux_scopes_create(detail);
    const struct aux_call_sink sink = {.self = aux_profiler_create(), .take = aux_profiler_take};
    struct aux_error *error =
        scopes && sink.self ? aux_call_stream_run(session, selection, options, scopes, &sink, gaps)
                            : aux_error_memory();
    if (!error)
        error = aux_profiler_finish(sink.self, profile);
    aux_profiler_destroy(sink.self);
    aux_scopes_destroy(scopes);
    return error;
}
