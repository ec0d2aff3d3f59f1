#include "api/results.h"

#include "analyse/gaps.h"
#include "api/sized.h"
#include "export/place.h"

#define SAME_FLAG(name) (AUX_BRANCH_##name == (int)AUX_FLAG_##name)
#define SAME_CAUSE(name) (AUX_CAUSE_##name == (int)AUX_GAP_##name)
_Static_assert(AUX_BRANCH_ANY == (int)AUX_FLAG_BRANCH && SAME_FLAG(CALL) && SAME_FLAG(RETURN) &&
                   SAME_FLAG(CONDITIONAL) && SAME_FLAG(SYSCALL) && SAME_FLAG(ASYNC) &&
                   SAME_FLAG(INTERRUPT) && SAME_FLAG(TX_ABORT) && SAME_FLAG(TRACE_BEGIN) &&
                   SAME_FLAG(TRACE_END) && SAME_FLAG(IN_TX) && SAME_FLAG(VM_ENTRY) &&
                   SAME_FLAG(VM_EXIT) && SAME_FLAG(INTERRUPTS_OFF) && SAME_FLAG(INTERRUPTS_TOGGLED),
               "the flags of branches are public");
_Static_assert(SAME_CAUSE(OVERFLOW) && SAME_CAUSE(LOST_DATA) && SAME_CAUSE(NO_SYNC) &&
                   SAME_CAUSE(BAD_PACKET) && SAME_CAUSE(MISMATCH) && SAME_CAUSE(MISSING_CODE) &&
                   SAME_CAUSE(WRONG_BINARY) && SAME_CAUSE(BAD_INSTRUCTION) &&
                   SAME_CAUSE(ENDLESS_LOOP) && SAME_CAUSE(UNTRACED_PATH) &&
                   SAME_CAUSE(UNKNOWN_SOURCE) && SAME_CAUSE(WRONG_CONFIGURATION) &&
                   AUX_CAUSE_WRONG_CONFIGURATION + 1 == AUX_GAP_CAUSE_COUNT,
               "the causes of gaps are public");

enum {
    BATCH_BRANCHES = 512 /* They are on the stack, and stay in the first level of cache. */
};

struct aux_context_info aux_export_context(const struct aux_context *context)
{
    const struct aux_thread *thread = context->thread;
    return (struct aux_context_info){
        .size = sizeof(struct aux_context_info),
        .thread = thread ? thread->index : AUX_NO_THREAD,
        .comm = thread ? context->comm : NULL,
        .view = &context->view,
        .pid = thread ? thread->pid : -1,
        .tid = thread ? thread->tid : -1,
        .cpu = context->cpu,
        .machine_pid = context->machine_pid,
        .vcpu = context->vcpu,
        .in_guest = context->guest,
    };
}

bool aux_view_symbol(const struct aux_view *view, uint64_t address, struct aux_symbol_info *symbol)
{
    const struct aux_whereabouts place = aux_whereabouts_of(view, address, true);
    const struct aux_symbol_info info = {.binary = place.region ? place.region->name : NULL,
                                         .name = place.symbol,
                                         .file_offset = place.file_offset,
                                         .offset = place.symbol_offset};
    return aux_sized_write(symbol, &info, sizeof info) && place.region;
}

struct aux_gap_info aux_export_gap(const struct aux_event *gap,
                                   const struct aux_context_info *context, struct aux_text *text)
{
    aux_gap_explain(&(struct aux_gap){.binary = gap->region ? gap->region->binary : NULL,
                                      .cause = gap->cause,
                                      .doubt = aux_gap_doubt(gap, context->view, context->cpu)},
                    text);
    return (struct aux_gap_info){.size = sizeof(struct aux_gap_info),
                                 .context = context,
                                 .time = gap->time,
                                 .ip = gap->ip,
                                 .name = aux_gap_cause_name(gap->cause),
                                 .explanation = aux_text_string(text),
                                 .cause = gap->cause};
}

void aux_export_totals(const struct aux_counts *counts, uint64_t gaps, struct aux_totals *totals)
{
    const struct aux_totals ours = {.instructions = counts->instructions,
                                    .taken_branches = counts->taken_branches,
                                    .calls = counts->calls,
                                    .gaps = gaps};
    aux_sized_write(totals, &ours, sizeof ours);
}

struct aux_error *aux_branch_tool_read(struct aux_branch_tool *tool,
                                       const struct aux_branch_tool *given, struct aux_needs *needs)
{
    AUX_TRY(aux_sized_read(tool, sizeof *tool, given, "aux_branch_tool"));
    AUX_TRY(aux_check_flags(tool->flags, AUX_ALL_BRANCH_FLAGS, "aux_branch_tool"));
    const uint16_t flags = tool->flags ? (uint16_t)tool->flags : AUX_FLAG_BRANCH;
    *needs = (struct aux_needs){.branches = tool->branches ? flags : 0};
    return NULL;
}

static struct aux_error *feed_gap(const struct aux_branch_tool *tool, unsigned worker,
                                  const struct aux_event *event,
                                  const struct aux_context_info *context, atomic_bool *stopped)
{
    struct aux_text text = {0};
    const struct aux_gap_info gap = aux_export_gap(event, context, &text);
    const bool failed = text.failed;
    if (!failed && tool->gap(tool->self, worker, &gap))
        *stopped = true;
    aux_text_deinit(&text);
    return failed ? aux_error_memory() : NULL;
}

/* Takes the branches from `event` on that share its context, and returns the event after them. */
static const struct aux_event *feed_branches(const struct aux_branch_tool *tool, unsigned worker,
                                             const struct aux_event *event,
                                             const struct aux_event *end,
                                             const struct aux_context_info *context,
                                             atomic_bool *stopped)
{
    struct aux_branch branches[BATCH_BRANCHES];
    size_t count = 0;
    end = event + AUX_MIN(end - event, BATCH_BRANCHES);
    for (const uint32_t stint = event->stint;
         event < end && event->type == AUX_EVENT_BRANCH && event->stint == stint; event++)
        branches[count++] =
            (struct aux_branch){event->ip, event->target, event->time, event->flags};
    const struct aux_branch_batch batch = {sizeof batch, context, branches, count};
    if (tool->branches(tool->self, worker, &batch))
        *stopped = true;
    return event;
}

struct aux_error *aux_branch_tool_feed(const struct aux_branch_tool *tool, unsigned worker,
                                       const struct aux_batch *batch, atomic_bool *stopped)
{
    if (!batch->events.count)
        return NULL;
    const struct aux_event *const end = batch->events.items + batch->events.count;
    for (const struct aux_event *event = batch->events.items; event < end && !*stopped;) {
        const struct aux_context_info context = aux_export_context(aux_context_of(batch, event));
        if (event->type == AUX_EVENT_BRANCH && tool->branches) {
            event = feed_branches(tool, worker, event, end, &context, stopped);
            continue;
        }
        if (event->type == AUX_EVENT_GAP && tool->gap)
            AUX_TRY(feed_gap(tool, worker, event, &context, stopped));
        event++;
    }
    return NULL;
}
