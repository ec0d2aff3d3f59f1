#include "export/last_report.h"
#include "export/locus_words.h"
#include "export/words.h"

static json_t *mark_json(const struct aux_mark *mark)
{
    if (!mark)
        return json_null();
    return json_pack("{ss so so so so}", "cause", aux_mark_cause_name(mark->cause), "tid",
                     aux_json_number(mark->tid > 0, mark->tid), "time_ns",
                     aux_json_number(mark->time, (json_int_t)mark->time), "duration_ns",
                     aux_json_number(mark->duration, (json_int_t)mark->duration), "signal",
                     aux_json_number(mark->signal, mark->signal));
}

/* The members that only some kinds of step have. */
static json_t *detail_json(const struct aux_last_step *step)
{
    if (step->callee)
        return json_pack("{so sb}", "function", aux_json_name(step->callee), "open", step->is_open);
    if (step->kind == AUX_STEP_GAP)
        return json_pack("{ss}", "cause", aux_gap_cause_name(step->cause));
    if (step->kind != AUX_STEP_BRANCH && step->kind != AUX_STEP_STRAY)
        return json_object();
    struct aux_text flags = {0};
    aux_text_branch_kind(&flags, step->flags);
    return json_pack("{so so}", "flags", aux_json_take_string(&flags), "to",
                     aux_json_locus(&step->to));
}

static json_t *step_json(const struct aux_last *last, const struct aux_last_step *step)
{
    static const char *const kinds[] = {
        [AUX_STEP_CALL] = "call",       [AUX_STEP_TAIL_CALL] = "tail call",
        [AUX_STEP_HANDLER] = "handler", [AUX_STEP_SYSCALL] = "syscall",
        [AUX_STEP_STRAY] = "stray",     [AUX_STEP_BRANCH] = "branch",
        [AUX_STEP_LINE] = "line",       [AUX_STEP_GAP] = "gap",
    };
    return aux_json_join(json_pack("{ss so sI sI si so}", "kind", kinds[step->kind], "time_ns",
                                   aux_json_number(last->has_clock, (json_int_t)step->time),
                                   "instructions_ago", (json_int_t)step->instructions, "repeats",
                                   (json_int_t)step->repeats, "level", (int)step->level, "at",
                                   aux_json_locus(&step->from)),
                         detail_json(step));
}

static json_t *owner_json(const struct aux_last_thread *thread)
{
    if (thread->thread)
        return json_pack("{si si so}", "pid", thread->thread->pid, "tid", thread->thread->tid,
                         "comm", aux_json_name(thread->comm));
    struct aux_text source = {0};
    aux_queue_name(thread->queue, &source);
    return json_pack("{sn sn sn so}", "pid", "tid", "comm", "source",
                     aux_json_take_string(&source));
}

static json_t *thread_json(const struct aux_last *last, const struct aux_last_thread *thread)
{
    static const char *const states[] = {
        [AUX_LAST_RUNNING] = "running",
        [AUX_LAST_INTERRUPTED] = "interrupted",
        [AUX_LAST_AT_RETURN] = "interrupted at return",
        [AUX_LAST_AT_INDIRECT] = "interrupted at indirect branch",
        [AUX_LAST_IN_SYSCALL] = "syscall",
        [AUX_LAST_IN_GAP] = "gap",
    };
    json_t *steps = json_array(), *frames = json_array();
    AUX_EACH (step, &thread->steps)
        steps = aux_json_append(steps, step_json(last, step));
    AUX_EACH (frame, &thread->frames)
        frames = aux_json_append(
            frames,
            aux_json_join(frame->locus.address ? aux_json_locus(&frame->locus) : json_object(),
                          json_pack("{sI}", "repeats", (json_int_t)frame->repeats)));
    return aux_json_join(owner_json(thread),
                         json_pack("{so so ss sb sb sb so so sI}", "cpu",
                                   aux_json_number(thread->cpu >= 0, thread->cpu), "time_ns",
                                   aux_json_number(last->has_clock, (json_int_t)thread->time),
                                   "state", states[thread->state], "marked", thread->is_marked,
                                   "suspect", thread->is_suspect, "whole", thread->is_whole,
                                   "steps", steps, "frames", frames, "frames_left_out",
                                   (json_int_t)thread->frames_left_out));
}

void aux_last_json(const struct aux_last *last, struct aux_text *text)
{
    json_t *threads = json_array();
    AUX_EACH (thread, &last->threads)
        threads = aux_json_append(threads, thread_json(last, thread));
    aux_text_json(text,
                  json_pack("{so so so sI}", "mark", mark_json(last->mark), "until_ns",
                            aux_json_number(last->until != UINT64_MAX, (json_int_t)last->until),
                            "threads", threads, "errors", (json_int_t)last->gaps.count));
}
