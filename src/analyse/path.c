#include "analyse/path.h"

struct recorder {
    struct aux_path *path;
    struct aux_sites *sites;
    struct aux_path_reading now, marked;
    uint32_t frames;         /* A checksum. */
    bool is_away, is_forced; /* Out of sight, and not by its own choice. */
    bool is_interrupted;     /* What it last left for was no system call. */
    bool expects_handler;    /* A frame that opens now was not called. */
    uint32_t handler_depth;  /* Of the outermost such frame that is open, or 0. */
};

void aux_path_deinit(struct aux_path *path)
{
    free(path->items);
    free(path->marks.items);
}

struct aux_path_reading aux_path_read(const struct aux_path *path, const struct aux_path_step *step)
{
    const size_t rank = AUX_RANK(&path->marks, step, (uint64_t)(step - path->items));
    struct aux_path_reading reading =
        rank ? path->marks.items[rank - 1].reading : (struct aux_path_reading){0};
    reading.chosen += step->running;
    reading.running += step->running;
    return reading;
}

static AUX_COLD bool add_mark(struct recorder *recorder)
{
    recorder->marked = recorder->now;
    return AUX_PUSH(&recorder->path->marks,
                    (struct aux_path_mark){recorder->path->count, recorder->now});
}

static AUX_ALWAYS_INLINE bool add_step(struct recorder *recorder, uint32_t site, uint32_t target,
                                       uint32_t depth)
{
    const struct aux_path_reading *now = &recorder->now, *marked = &recorder->marked;
    const uint64_t running = now->running - marked->running;
    const bool has_mark = running > UINT32_MAX || running != now->chosen - marked->chosen ||
                          now->syscalls != marked->syscalls;
    return (!has_mark || add_mark(recorder)) &&
           AUX_PUSH(recorder->path,
                    (struct aux_path_step){site, target, depth & INT32_MAX, has_mark,
                                           has_mark ? 0 : (uint32_t)running});
}

static bool take_run(struct recorder *recorder, const struct aux_revisited *revisited)
{
    const struct aux_event *run = revisited->event->source;
    recorder->expects_handler = aux_may_precede_handler(run);
    const struct aux_block *block = run->block;
    if (recorder->handler_depth || run->flags & AUX_FLAG_ASYNC || !block ||
        run->instructions != block->instructions || !(block->last.flags & AUX_FLAG_BRANCH))
        return true;
    const uint64_t target = run->type != AUX_EVENT_BRANCH  ? run->ip + block->last.length
                            : run->flags & AUX_FLAG_RETURN ? 0
                                                           : run->target;
    const uint32_t site = aux_site_number(recorder->sites, revisited->view, run->ip);
    if (!add_step(recorder, site, aux_site_number(recorder->sites, revisited->view, target),
                  revisited->depth + 1))
        return false;
    if (run->flags & AUX_FLAG_SYSCALL && run->flags & AUX_FLAG_CALL)
        recorder->now.syscalls += recorder->frames | 1;
    return true;
}

static void go_away(struct recorder *recorder, enum aux_absence absence)
{
    if (absence != AUX_AWAY_BLOCKED && absence != AUX_AWAY_PREEMPTED)
        recorder->is_interrupted = absence == AUX_AWAY_INTERRUPT;
    recorder->is_away = true;
    recorder->is_forced = recorder->is_interrupted || absence == AUX_AWAY_PREEMPTED;
}

static void take_other(struct recorder *recorder, const struct aux_revisited *revisited)
{
    const struct aux_call_event *event = revisited->event;
    if (event->type == AUX_CALL_ENTER || event->type == AUX_CALL_LEAVE) {
        const struct aux_function *function = event->scope->function;
        const uint32_t sum = (uint32_t)aux_hash_bytes(&function->index, sizeof function->index);
        recorder->frames += event->type == AUX_CALL_ENTER ? sum : -sum;
    }
    if (event->type == AUX_CALL_AWAY)
        go_away(recorder, event->absence);
    else if (event->type == AUX_CALL_BACK)
        recorder->is_away = recorder->is_forced = false;
    else if (event->type == AUX_CALL_ENTER && event->manner == AUX_BY_CALL &&
             recorder->expects_handler && !recorder->handler_depth)
        recorder->handler_depth = revisited->depth;
    else if (event->type == AUX_CALL_LEAVE && event->manner != AUX_BY_JUMP &&
             revisited->depth == recorder->handler_depth)
        recorder->handler_depth = 0;
}

static struct aux_error *see(void *self, struct aux_replay *replay)
{
    struct recorder *recorder = self;
    struct aux_revisited revisited;
    while (recorder->path->count <= AUX_MOST_BRANCHES_COMPARED &&
           aux_replay_next(replay, &revisited)) {
        if (!recorder->handler_depth) {
            recorder->now.chosen += recorder->is_forced ? 0 : revisited.elapsed;
            recorder->now.running += recorder->is_away ? 0 : revisited.elapsed;
        }
        if (revisited.event->type == AUX_CALL_RUN)
            AUX_TRY_ALLOC(take_run(recorder, &revisited));
        else
            take_other(recorder, &revisited);
    }
    return NULL;
}

struct aux_error *aux_path_record(struct aux_path *path, struct aux_revisit *revisit,
                                  struct aux_sites *sites,
                                  const struct aux_explanation *explanation, enum aux_side side)
{
    /* Room for the most that it can take costs nothing until it is used, and comes in huge pages.
     */
    path->capacity = AUX_MIN(explanation->calls[side].instructions, AUX_MOST_BRANCHES_COMPARED) + 2;
    AUX_TRY_ALLOC(path->items = aux_alloc_scattered(path->capacity * sizeof *path->items));
    struct recorder recorder = {.path = path, .sites = sites};
    AUX_TRY_ALLOC(add_step(&recorder, AUX_NO_SITE, AUX_NO_SITE, 0));
    AUX_TRY(aux_revisit_run(revisit, &(struct aux_revisit_visitor){&recorder, true, see},
                            &path->is_whole));
    if (!path->is_whole) {
        const uint64_t forced = explanation->spent[AUX_AWAY_INTERRUPT][side] +
                                explanation->spent[AUX_AWAY_PREEMPTED][side];
        recorder.now.chosen = explanation->calls[side].latency - forced;
    }
    AUX_TRY_ALLOC(add_step(&recorder, AUX_NO_SITE, AUX_NO_SITE, 0));
    return NULL;
}
