/* What all lines of one `script` have in common, and the columns that all kinds start with. */
#pragma once

#include "base/text.h"
#include "export/fields.h"
#include "flow/event.h"

struct aux_layout {
    struct aux_field_request fields;
    bool nanoseconds;
    bool hides_chains;
    size_t max_stack;           /* Frames of a call chain. 0 for perf's default. */
    int dso_width;              /* Of the binary before a `callindent`. */
    const char *symbols, *dsos; /* Lists with commas. If not NULL, other samples are left out. */
    int name_width;             /* Of the `event` column. */
};

/* Who a line is about. */
struct aux_runner {
    const char *comm;
    int32_t pid, tid, cpu;
};

static inline struct aux_runner aux_runner_of(const struct aux_context *context)
{
    const struct aux_thread *thread = context->thread;
    return (struct aux_runner){context->comm, thread ? thread->pid : -1, thread ? thread->tid : -1,
                               context->cpu};
}

/* The columns from `comm` to `cpu`. A line with a call chain does not `pad` its comm. */
void aux_text_runner(struct aux_text *text, uint64_t fields, struct aux_runner runner, bool pad);

void aux_text_event_name(struct aux_text *text, const struct aux_layout *layout, const char *name);

/* Whether the `callindent` of a branch names its target, and not its source. */
static inline bool aux_indent_names_target(unsigned flags)
{
    return flags & (AUX_FLAG_CALL | AUX_FLAG_TRACE_BEGIN);
}

/* Whether it names either. */
static inline bool aux_indent_has_name(unsigned flags)
{
    return aux_indent_names_target(flags) || flags & (AUX_FLAG_RETURN | AUX_FLAG_TRACE_END);
}

enum {
    AUX_INDENT_STEP = 4,
    AUX_DEEPEST_INDENT = 2000, /* Or a runaway recursion would take the square of its depth. */
};

/* The spaces before a `callindent`. */
static inline size_t aux_indent_of(const struct aux_event *event)
{
    return (size_t)AUX_MIN(event->depth, AUX_DEEPEST_INDENT) * AUX_INDENT_STEP;
}

/* The spaces after a `callindent` of this length, which keep the next column to a few tab stops. */
static inline size_t aux_indent_padding(size_t length)
{
    return (length + AUX_INDENT_STEP + 31) / 32 * 32 - length;
}
