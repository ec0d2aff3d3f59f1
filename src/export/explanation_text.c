#include "export/calls_report.h"
#include "export/locus_words.h"
#include "export/words.h"

enum {
    FIGURE_WIDTH = 12,
    MARGIN = FIGURE_WIDTH + 2,
};

static const struct {
    const char *name;
    const char *verdict; /* After "Call 1 ". */
    const char *wait;    /* Before " at". */
} expenses[AUX_EXPENSE_COUNT] = {
    [AUX_AWAY_SYSCALL] = {"syscall", "waited for a system call", "in the system call"},
    [AUX_AWAY_INTERRUPT] = {"interrupt", "was held up by a page fault or an interrupt",
                            "in the kernel, for a page fault or an interrupt"},
    [AUX_AWAY_BLOCKED] = {"blocked", "was blocked, off the CPU", "off the CPU, blocked"},
    [AUX_AWAY_PREEMPTED] = {"preempted", "was preempted", "off the CPU, preempted"},
    [AUX_AWAY_UNTRACED] = {"untraced", "spent longer in code that was not traced",
                           "in code that the filter leaves out"},
    [AUX_SPENT_RUNNING] = {"running", NULL, NULL},
    [AUX_SPENT_IN_KERNEL] = {"kernel", "spent longer in the kernel", "in the kernel's code"},
};

const char *aux_expense_name(enum aux_expense expense)
{
    return expenses[expense].name;
}

static void add_extra(const struct aux_calls *calls, int64_t extra, struct aux_text *text)
{
    struct aux_text figure = {0};
    aux_text_add(&figure, "+");
    aux_text_latency(&figure, calls, (uint64_t)extra, 0);
    aux_text_printf(text, "%*s", FIGURE_WIDTH, aux_text_string(&figure));
    text->failed |= figure.failed;
    aux_text_deinit(&figure);
}

static void add_source(const struct aux_locus *locus, struct aux_text *text)
{
    const size_t start = text->count;
    aux_text_printf(text, "%*s", MARGIN + 4, "");
    struct aux_sources sources = {0};
    if (aux_text_locus_source(text, &sources, locus))
        aux_text_add(text, "\n");
    else
        text->count = start;
    aux_sources_deinit(&sources);
}

/* Ends a finding's first line. */
static void add_place(const char *preposition, const struct aux_locus *locus, struct aux_text *text)
{
    if (locus->address) {
        aux_text_add(text, preposition);
        aux_text_locus(text, locus);
    }
    aux_text_add(text, "\n");
    add_source(locus, text);
}

static void add_verdict(const struct aux_calls *calls, struct aux_text *text)
{
    const struct aux_explanation *explanation = &calls->explanation;
    aux_text_printf(text, "\nCall %u took ", calls->explained);
    aux_text_latency(text, calls, explanation->calls[AUX_SLOW].latency, 0);
    aux_text_add(text, calls->in_instructions ? " instructions" : "");
    aux_text_add(text, ", against the median's ");
    aux_text_latency(text, calls, explanation->calls[AUX_MEDIAN].latency, 0);
    const char *const verdicts[] = {
        [AUX_SLOW_BY_PATH] = "went another way",
        [AUX_SLOW_BY_STALL] = "ran the same instructions more slowly",
        [AUX_SLOW_BY_EXPENSE] = expenses[explanation->expense].verdict,
        [AUX_SLOW_BY_UNKNOWN] = "lost the time later than the paths were compared",
    };
    aux_text_printf(text, ". It %s:\n\n", verdicts[explanation->cause]);
}

static void add_way(const struct aux_parting *parting, enum aux_side side, struct aux_text *text)
{
    const struct aux_locus *way = &parting->goes_to[side], *other = &parting->goes_to[!side];
    if (!way->address) {
        aux_text_add(text, "its end");
        return;
    }
    const bool same_function = parting->branch.address &&
                               strcmp(aux_locus_name(way), aux_locus_name(&parting->branch)) == 0;
    (same_function ? aux_text_locus_line : aux_text_locus)(text, way);
    if (way->source.line && way->source.line == other->source.line &&
        way->function == other->function) {
        struct aux_locus bare = *way;
        bare.source.file = NULL;
        aux_text_add(text, " (");
        aux_text_locus_line(text, &bare);
        aux_text_add(text, ")");
    }
}

static bool goes_round_more(const struct aux_parting *parting)
{
    return parting->is_loop && parting->runs[AUX_SLOW] > parting->runs[AUX_MEDIAN];
}

static void add_parting(const struct aux_calls *calls, const struct aux_parting *parting,
                        struct aux_text *text)
{
    add_extra(calls, aux_extra(parting->cost), text);
    aux_text_add(text, !parting->branch.address   ? "  in another function of that name"
                       : goes_round_more(parting) ? "  in the loop"
                                                  : "  from the branch");
    add_place(" at ", &parting->branch, text);
    aux_text_printf(text, "%*s", MARGIN, "");
    if (goes_round_more(parting)) {
        aux_text_add(text, calls->explanation.is_compared_whole ? "Its branch ran "
                                                                : "Its branch ran at least ");
        aux_text_count(text, parting->runs[AUX_SLOW], 0);
        aux_text_add(text, " times, against ");
        aux_text_count(text, parting->runs[AUX_MEDIAN], 0);
        aux_text_add(text, " in the median call.\n");
        return;
    }
    aux_text_add(text, "This call went to ");
    add_way(parting, AUX_SLOW, text);
    aux_text_add(text, ", and the median call to ");
    add_way(parting, AUX_MEDIAN, text);
    if (parting->times > 1) {
        aux_text_add(text, "; they part here ");
        aux_text_count(text, parting->times, 0);
        aux_text_add(text, " times");
    }
    aux_text_add(text, ".\n");
}

static void add_partings(const struct aux_calls *calls, struct aux_text *text)
{
    AUX_EACH (parting, &calls->explanation.partings)
        add_parting(calls, parting, text);
}

/* What a path chose to wait for is in the cost of its branch already, so it adds no figure. */
static void add_waits(const struct aux_calls *calls, struct aux_text *text)
{
    const struct aux_explanation *explanation = &calls->explanation;
    const bool by_path = explanation->cause == AUX_SLOW_BY_PATH;
    AUX_EACH (wait, &explanation->waits) {
        if (by_path && wait->absence != AUX_AWAY_INTERRUPT && wait->absence != AUX_AWAY_PREEMPTED) {
            aux_text_printf(text, "%*sIt spent ", MARGIN, "");
            aux_text_latency(text, calls, (uint64_t)aux_extra(wait->cost), 0);
            aux_text_add(text, " more");
        } else {
            add_extra(calls, aux_extra(wait->cost), text);
            aux_text_add(text, " ");
        }
        aux_text_printf(text, " %s", expenses[wait->absence].wait);
        add_place(wait->absence == AUX_AWAY_SYSCALL ? " at " : ", at ", &wait->locus, text);
    }
    /* The cause may be spread too thinly for any one place to be listed. */
    const enum aux_expense expense = explanation->expense;
    bool is_listed = explanation->cause != AUX_SLOW_BY_EXPENSE;
    AUX_EACH (wait, &explanation->waits)
        is_listed |= (enum aux_expense)wait->absence == expense;
    if (!is_listed) {
        add_extra(calls, aux_extra(explanation->spent[expense]), text);
        aux_text_printf(text, "  %s\n", expenses[expense].wait);
    }
}

static void add_stall(const struct aux_calls *calls, struct aux_text *text)
{
    const struct aux_explanation *explanation = &calls->explanation;
    if (!aux_is_fair_share(explanation, explanation->stall))
        return;
    add_extra(calls, explanation->stall, text);
    aux_text_add(text, explanation->stall_locus.address ? "  in a stall"
                                                        : "  in stalls throughout the call");
    add_place(" shortly before ", &explanation->stall_locus, text);
}

static void add_findings(const struct aux_calls *calls, struct aux_text *text)
{
    void (*const adders[])(const struct aux_calls *, struct aux_text *) = {
        [AUX_SLOW_BY_PATH] = add_partings,
        [AUX_SLOW_BY_STALL] = add_stall,
        [AUX_SLOW_BY_EXPENSE] = add_waits,
    };
    const size_t cause = calls->explanation.cause;
    const size_t start = text->count;
    for (size_t i = 0; i < AUX_COUNT(adders); i++)
        adders[(cause + i) % AUX_COUNT(adders)](calls, text);
    if (text->count > start)
        aux_text_add(text, "\n");
}

static void add_paths(const struct aux_explanation *explanation, struct aux_text *text)
{
    const size_t start = text->count;
    const struct aux_parting *first = &explanation->first_parting;
    bool is_listed = false;
    AUX_EACH (parting, &explanation->partings)
        is_listed |= parting->branch.address == first->branch.address;
    if (!explanation->parting_count && explanation->is_compared_whole) {
        aux_text_add(text, "  The paths are the same, so no branch is to blame.\n");
    } else if (!is_listed && first->branch.address) {
        aux_text_add(text, "  The paths first part at ");
        aux_text_locus(text, &first->branch);
        aux_text_add(text, ", but that cost little.\n");
    }
    if (!explanation->is_compared_whole) {
        aux_text_add(text, "  Only the first ");
        aux_text_count(text, AUX_MOST_BRANCHES_COMPARED, 0);
        aux_text_add(text, " branches of each call were compared.\n");
    }
    if (text->count > start)
        aux_text_add(text, "\n");
}

static bool has_later_sibling(const struct aux_callee_row *row, const struct aux_callee_row *end,
                              unsigned depth)
{
    while (++row < end && row->depth >= depth)
        if (row->depth == depth)
            return true;
    return false;
}

static void add_cost(const struct aux_calls *calls, uint64_t cost, bool is_there,
                     struct aux_text *text)
{
    aux_text_add(text, " ");
    if (is_there)
        aux_text_latency(text, calls, cost, FIGURE_WIDTH - 1);
    else
        aux_text_printf(text, "%*s", FIGURE_WIDTH - 1, "-");
}

static void add_callee(const struct aux_calls *calls, const struct aux_callee_row *row,
                       const struct aux_callee_row *end, struct aux_text *text)
{
    add_extra(calls, aux_extra(row->cost), text);
    for (size_t side = 0; side < AUX_SIDES; side++)
        add_cost(calls, row->cost[side], row->cost[side] || row->count[side], text);
    aux_text_add(text, "  ");
    for (unsigned depth = 1; depth <= row->depth; depth++) {
        const bool goes_on = has_later_sibling(row, end, depth);
        aux_text_add(text, depth < row->depth ? (goes_on ? "│ " : "  ") : (goes_on ? "├ " : "└ "));
    }
    if (row->function)
        aux_text_escape(text, row->function->name);
    else
        aux_text_printf(text, "[%s]",
                        row->expense == AUX_SPENT_RUNNING ? "its own code"
                                                          : expenses[row->expense].name);
    if (row->count[AUX_SLOW] > 1 || row->count[AUX_MEDIAN] > 1) {
        aux_text_add(text, "  ×");
        aux_text_count(text, row->count[AUX_SLOW], 0);
        if (row->count[AUX_MEDIAN]) {
            aux_text_add(text, ", against ");
            aux_text_count(text, row->count[AUX_MEDIAN], 0);
        }
    }
    aux_text_add(text, "\n");
}

static void add_callees(const struct aux_calls *calls, struct aux_text *text)
{
    const struct aux_explanation *explanation = &calls->explanation;
    aux_text_printf(text, "%*s%*s%*s\n", FIGURE_WIDTH, "extra", FIGURE_WIDTH, "this call",
                    FIGURE_WIDTH, "median");
    AUX_EACH (row, &explanation->callees)
        add_callee(calls, row, explanation->callees.items + explanation->callees.count, text);
}

static void add_whereabouts(const struct aux_calls *calls, struct aux_text *text)
{
    const uint64_t(*spent)[AUX_SIDES] = calls->explanation.spent;
    if (calls->in_instructions)
        return;
    const uint64_t in_kernel = spent[AUX_AWAY_SYSCALL][AUX_SLOW] +
                               spent[AUX_AWAY_INTERRUPT][AUX_SLOW] +
                               spent[AUX_SPENT_IN_KERNEL][AUX_SLOW];
    const uint64_t off_cpu =
        spent[AUX_AWAY_BLOCKED][AUX_SLOW] + spent[AUX_AWAY_PREEMPTED][AUX_SLOW];
    aux_text_add(text, "\n  It spent ");
    aux_text_duration(text, in_kernel, 0);
    aux_text_add(text, calls->has_switches ? " in the kernel and " : " in the kernel or");
    if (calls->has_switches)
        aux_text_duration(text, off_cpu, 0);
    aux_text_add(text, " off the CPU.\n");
}

void aux_explanation_text(const struct aux_calls *calls, struct aux_text *text)
{
    add_verdict(calls, text);
    add_findings(calls, text);
    add_paths(&calls->explanation, text);
    add_callees(calls, text);
    add_whereabouts(calls, text);
}
