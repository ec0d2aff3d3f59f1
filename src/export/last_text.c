#include "export/flags.h"
#include "export/last_report.h"
#include "export/locus_words.h"
#include "export/words.h"

#include <inttypes.h>

enum {
    AGE_WIDTH = 12,
    DEEPEST_INDENT = 16,
    KIND_WIDTH = 16,
    FIRST_WIDTH = 36, /* Of what a line is about. What follows it starts there, if it can. */
};

void aux_text_branch_kind(struct aux_text *text, unsigned flags)
{
    char column[AUX_FLAGS_WIDTH];
    aux_format_flags(flags, column);
    const size_t start = text->count;
    for (size_t i = 0; i < sizeof column; i++)
        if (column[i] != ' ') {
            aux_text_add(text, text->count > start && column[i - 1] == ' ' ? " " : "");
            aux_text_append(text, &column[i], 1);
        }
}

static void pad(struct aux_text *text, size_t start, size_t width)
{
    size_t used = 0;
    for (size_t i = start; i < text->count; i++)
        used += (text->items[i] & 0xc0) != 0x80; /* It starts a character. */
    aux_text_printf(text, "%*s", (int)(used + 2 <= width ? width - used : 2), "");
}

static void add_mark(const struct aux_mark *mark, struct aux_text *text)
{
    if (mark->cause == AUX_MARK_CRASH) {
        const char *name = sigabbrev_np((int)mark->signal);
        if (name)
            aux_text_printf(text, "the crash (SIG%s)", name);
        else
            aux_text_printf(text, "the crash (signal %u)", mark->signal);
    } else {
        aux_text_add(text, mark->cause == AUX_MARK_TRIGGER ? "the trigger" : "the snapshot");
    }
    if (mark->duration) {
        aux_text_add(text, ", a call of ");
        aux_text_duration(text, mark->duration, 0);
    }
}

static void add_title(const struct aux_last *last, struct aux_text *text)
{
    static const char *const views[] = {
        [AUX_LAST_CALLS] = "calls", [AUX_LAST_BRANCHES] = "branches", [AUX_LAST_LINES] = "lines"};
    aux_text_printf(text, "The last %s before ", views[last->view]);
    if (last->mark)
        add_mark(last->mark, text);
    else if (last->until != UINT64_MAX)
        aux_text_time(text, last->until);
    else
        aux_text_add(text, "the end of the trace");
    aux_text_add(text, "\n");
    if (last->mark && last->mark->cause == AUX_MARK_CRASH && last->mark->tid < 0)
        aux_text_add(text, "The recording does not say which thread crashed.\n");
}

static void add_heading(const struct aux_last *last, const struct aux_last_thread *thread,
                        struct aux_text *text)
{
    aux_text_add(text, "\n");
    if (thread->thread) {
        aux_text_printf(text, "Thread %d (", thread->thread->tid);
        aux_text_escape(text, thread->comm);
        aux_text_add(text, ")");
        if (thread->cpu >= 0)
            aux_text_printf(text, " on CPU %d", thread->cpu);
    } else {
        aux_text_add(text, "Source: ");
        aux_queue_name(thread->queue, text);
    }
    if (thread->is_marked)
        aux_text_add(text, last->mark->cause == AUX_MARK_CRASH  ? ", which crashed"
                           : last->mark->cause == AUX_MARK_EXIT ? ", which ended the process"
                                                                : ", which met the trigger");
    if (thread->is_suspect)
        aux_text_add(text, ", which probably crashed");
    if (last->has_clock) {
        aux_text_add(text, ", last seen at ");
        aux_text_time(text, thread->time);
    }
    aux_text_printf(text, "\n\n%*s\n", AGE_WIDTH, last->has_clock ? "ago" : "insns ago");
}

static void add_repeats(uint64_t repeats, struct aux_text *text)
{
    if (repeats > 1) {
        aux_text_add(text, " ×");
        aux_text_count(text, repeats, 0);
    }
}

/* Adds the line of source after what began at `start`, if it can be read. */
static void add_source(const struct aux_locus *locus, size_t start, size_t width,
                       struct aux_sources *sources, struct aux_text *text)
{
    const size_t end = text->count;
    pad(text, start, width);
    if (!aux_text_locus_source(text, sources, locus))
        text->count = end;
}

static void add_call(const struct aux_last_step *step, size_t start, struct aux_text *text)
{
    static const char *const prepositions[] = {
        [AUX_STEP_CALL] = "from ",
        [AUX_STEP_TAIL_CALL] = "by a jump from ",
        [AUX_STEP_HANDLER] = "as a handler, at ",
        [AUX_STEP_SYSCALL] = "from ",
    };
    aux_text_escape(text, step->callee ? step->callee : "[syscall]");
    add_repeats(step->repeats, text);
    if (step->from.address) {
        pad(text, start, FIRST_WIDTH);
        aux_text_add(text, prepositions[step->kind]);
        aux_text_locus_line(text, &step->from);
    }
}

static void add_stray(const struct aux_last_step *step, struct aux_text *text)
{
    aux_text_add(text, step->flags & AUX_FLAG_RETURN ? "[return from "
                       : step->flags & AUX_FLAG_CALL ? "[call from "
                                                     : "[jump from ");
    aux_text_locus(text, &step->from);
    aux_text_add(text, " to ");
    aux_text_locus(text, &step->to);
    aux_text_add(text, step->to.binary    ? ", which did not call it]"
                       : step->to.address ? ", where no code is known]"
                                          : ", or the trace does not say where]");
    add_repeats(step->repeats, text);
}

static void add_branch(const struct aux_last_step *step, struct aux_text *text)
{
    size_t start = text->count;
    aux_text_branch_kind(text, step->flags);
    pad(text, start, KIND_WIDTH);
    start = text->count;
    aux_text_locus(text, &step->from);
    if (step->to.address) {
        pad(text, start, FIRST_WIDTH);
        aux_text_add(text, "-> ");
        aux_text_locus(text, &step->to);
    }
    add_repeats(step->repeats, text);
}

static void add_gap(const struct aux_last_step *step, struct aux_text *text)
{
    aux_text_printf(text, "[gap: %s", aux_gap_cause_name(step->cause));
    if (step->from.address) {
        aux_text_add(text, " at ");
        aux_text_locus(text, &step->from);
    }
    aux_text_add(text, "]");
    add_repeats(step->repeats, text);
}

static void add_step(const struct aux_last *last, const struct aux_last_thread *thread,
                     const struct aux_last_step *step, struct aux_sources *sources,
                     struct aux_text *text)
{
    if (last->has_clock)
        aux_text_duration(text, thread->time - AUX_MIN(step->time, thread->time), AGE_WIDTH);
    else
        aux_text_count(text, step->instructions, AGE_WIDTH);
    aux_text_add(text, step->is_open ? " * " : "   ");
    const size_t start = text->count;
    if (last->view != AUX_LAST_BRANCHES)
        aux_text_printf(text, "%*s", 2 * (int)AUX_MIN(step->level, DEEPEST_INDENT), "");
    if (step->kind == AUX_STEP_GAP) {
        add_gap(step, text);
    } else if (step->kind == AUX_STEP_BRANCH) {
        add_branch(step, text);
    } else if (step->kind == AUX_STEP_STRAY) {
        add_stray(step, text);
    } else if (step->kind == AUX_STEP_LINE) {
        aux_text_locus(text, &step->from);
        add_source(&step->from, start, FIRST_WIDTH, sources, text);
    } else {
        add_call(step, start, text);
    }
    aux_text_add(text, "\n");
}

static void add_frame(const struct aux_last_frame *frame, uint64_t number,
                      struct aux_sources *sources, struct aux_text *text)
{
    const struct aux_locus *locus = &frame->locus;
    aux_text_printf(text, "%*" PRIu64 "   ", AGE_WIDTH, number);
    size_t start = text->count;
    aux_text_escape(text, locus->address ? aux_locus_name(locus) : "[unknown]");
    aux_text_add(text, locus->source.inlined ? " (inlined)" : "");
    add_repeats(locus->source.inlined ? 1 : frame->repeats, text);
    pad(text, start, FIRST_WIDTH);
    start = text->count;
    aux_text_locus_line(text, locus);
    if (locus->binary && locus->has_symbol && !locus->source.line) {
        aux_text_add(text, " in ");
        aux_text_escape(text, basename(aux_binary_name(locus->binary)));
    }
    add_source(locus, start, KIND_WIDTH, sources, text);
    aux_text_add(text, "\n");
}

static void add_frames(const struct aux_last_thread *thread, struct aux_sources *sources,
                       struct aux_text *text)
{
    static const char *const states[] = {
        [AUX_LAST_RUNNING] = "running",
        [AUX_LAST_INTERRUPTED] = "stopped by a fault, a signal or an interrupt",
        [AUX_LAST_AT_RETURN] =
            "stopped at a return: if it crashed there, its stack was overwritten",
        [AUX_LAST_AT_INDIRECT] = "stopped at a branch through a pointer",
        [AUX_LAST_IN_SYSCALL] = "in a system call",
        [AUX_LAST_IN_GAP] = "as it was before the gap",
    };
    aux_text_printf(text, "\n%*s   %s\n", AGE_WIDTH, "frame", states[thread->state]);
    uint64_t number = 0;
    AUX_EACH (frame, &thread->frames) {
        add_frame(frame, number, sources, text);
        number += frame->locus.source.inlined ? 0 : frame->repeats;
    }
    if (thread->frames_left_out) {
        aux_text_printf(text, "%*s   and ", AGE_WIDTH, "...");
        aux_text_count(text, thread->frames_left_out, 0);
        aux_text_add(text, " more\n");
    } else if (!thread->is_whole) {
        aux_text_printf(text, "%*s   any that were entered before the tail need --full\n",
                        AGE_WIDTH, "...");
    }
}

void aux_last_text(const struct aux_last *last, struct aux_text *text)
{
    struct aux_sources sources = {0};
    add_title(last, text);
    AUX_EACH (thread, &last->threads) {
        add_heading(last, thread, text);
        AUX_EACH (step, &thread->steps)
            add_step(last, thread, step, &sources, text);
        add_frames(thread, &sources, text);
    }
    aux_sources_deinit(&sources);
}
