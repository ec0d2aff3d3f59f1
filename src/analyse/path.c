#include "analyse/path.h"

struct recorder {
    struct aux_path *path;
    struct aux_sites *sites;
    uint64_t chosen, running;
    uint32_t frames, syscalls; /* Checksums. */
    bool is_away, is_forced;   /* Out of sight, and not by its own choice. */
    bool is_interrupted;       /* What it last left for was no system call. */
    bool expects_handler;      /* A frame that opens now was not called. */
    uint32_t handler_depth;    /* Of the outermost such frame that is open, or 0. */
};

static bool add_step(struct recorder *recorder, uint32_t site, uint32_t target, uint32_t depth)
{
    return AUX_PUSH(recorder->path, (struct aux_path_step){site, target, depth, recorder->syscalls,
                                                           recorder->chosen, recorder->running});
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
        recorder->syscalls += recorder->frames | 1;
    return true;
}

static void go_away(struct recorder *recorder, enum aux_absence absence)
{
    if (absence != AUX_AWAY_BLOCKED && absence != AUX_AWAY_PREEMPTED)
        recorder->is_interrupted = absence == AUX_AWAY_INTERRUPT;
    recorder->is_away = true;
    recorder->is_forced = recorder->is_interrupted || absence == AUX_AWAY_PREEMPTED;
}

static struct aux_error *see(void *self, const struct aux_revisited *revisited, bool *enough)
{
    struct recorder *recorder = self;
    const struct aux_call_event *event = revisited->event;
    if (!recorder->handler_depth) {
        recorder->chosen += recorder->is_forced ? 0 : revisited->elapsed;
        recorder->running += recorder->is_away ? 0 : revisited->elapsed;
    }
    if (event->type == AUX_CALL_ENTER || event->type == AUX_CALL_LEAVE) {
        const struct aux_function *function = event->scope->function;
        const uint32_t sum = (uint32_t)aux_hash_bytes(&function->index, sizeof function->index);
        recorder->frames += event->type == AUX_CALL_ENTER ? sum : -sum;
    }
    if (event->type == AUX_CALL_RUN)
        AUX_TRY_ALLOC(take_run(recorder, revisited));
    else if (event->type == AUX_CALL_AWAY)
        go_away(recorder, event->absence);
    else if (event->type == AUX_CALL_BACK)
        recorder->is_away = recorder->is_forced = false;
    else if (event->type == AUX_CALL_ENTER && event->manner == AUX_BY_CALL &&
             recorder->expects_handler && !recorder->handler_depth)
        recorder->handler_depth = revisited->depth;
    else if (event->type == AUX_CALL_LEAVE && event->manner != AUX_BY_JUMP &&
             revisited->depth == recorder->handler_depth)
        recorder->handler_depth = 0;
    *enough = recorder->path->count > AUX_MOST_BRANCHES_COMPARED;
    return NULL;
}

struct aux_error *aux_path_record(struct aux_path *path, struct aux_revisit *revisit,
                                  struct aux_sites *sites,
                                  const struct aux_explanation *explanation, enum aux_side side)
{
    struct recorder recorder = {.path = path, .sites = sites};
    AUX_TRY_ALLOC(add_step(&recorder, AUX_NO_SITE, AUX_NO_SITE, 0));
    AUX_TRY(aux_revisit_run(revisit, &(struct aux_revisit_visitor){&recorder, true, see},
                            &path->is_whole));
    if (!path->is_whole) {
        const uint64_t forced = explanation->spent[AUX_AWAY_INTERRUPT][side] +
                                explanation->spent[AUX_AWAY_PREEMPTED][side];
        recorder.chosen = explanation->calls[side].latency - forced;
    }
    AUX_TRY_ALLOC(add_step(&recorder, AUX_NO_SITE, AUX_NO_SITE, 0));
    return NULL;
}
