#include "analyse/gaps.h"

#include "session/gap_selection.h"
#include "session/roster.h"

static const struct {
    const char *name, *explanation;
} causes[AUX_GAP_CAUSE_COUNT] = {
    [AUX_GAP_OVERFLOW] = {"overflow",
                          "the CPU made packets faster than it could store them; trace less, with "
                          "an address filter, without cyc, or with a longer mtc_period"},
    [AUX_GAP_LOST_DATA] = {"lost data",
                           "the AUX buffer filled up before it was saved, or the recording was cut "
                           "short; record with a larger buffer, as in -m,64M, and let it finish"},
    [AUX_GAP_NO_SYNC] =
        {"no sync point",
         "some trace has no sync point before it, so it is damaged, too short, or "
         "not of this format; record with a shorter psb_period or TRCSYNCPR, or a larger buffer"},
    [AUX_GAP_BAD_PACKET] = {"bad packet",
                            "the trace is damaged, and was skipped up to its next sync point; copy "
                            "the file again, or record again"},
    [AUX_GAP_MISMATCH] = {"mismatch",
                          "the trace does not fit the code, so one of them is damaged or the code "
                          "has changed; give the files that were traced with --symfs DIR"},
    [AUX_GAP_MISSING_CODE] =
        {"missing code",
         "nothing is known to be mapped at the address; for a bare trace or a snapshot folder, add "
         "--image FILE@ADDRESS, and otherwise record again with a larger -m, "
         "so that no mmap record is lost"},
    [AUX_GAP_WRONG_BINARY] = {"wrong binary", ""},
    [AUX_GAP_BAD_INSTRUCTION] = {"bad instruction",
                                 "the bytes at the address are no instruction that we know; give "
                                 "the files that were traced with --symfs DIR"},
    [AUX_GAP_ENDLESS_LOOP] = {"endless loop",
                              "the code loops for ever, yet the trace goes on, so the code has "
                              "changed; give the files that were traced with --symfs DIR"},
    [AUX_GAP_UNTRACED_PATH] = {"untraced path",
                               "a Q element says that instructions ran, but not which; trace with "
                               "TRCCONFIGR.QE cleared"},
    [AUX_GAP_UNKNOWN_SOURCE] = {"unknown source",
                                "some trace has a trace id that the input does not describe, or is "
                                "of a protocol that we lack; `auxtrace info` lists the sources"},
    [AUX_GAP_WRONG_CONFIGURATION] =
        {"wrong configuration",
         "the registers of a trace source do not fit its trace, or ask for "
         "what we cannot decode; check TRCIDR0, TRCIDR2 and TRCIDR8, and see `auxtrace info`"},
};

void aux_gap_log_deinit(struct aux_gap_log *log)
{
    free(log->earliest.items);
    free(log->kinds.items);
}

static const char in_other_binaries[] =
    "they are in more binaries than the 1,000 that are told apart; `auxtrace info` lists those "
    "that are missing, and --symfs DIR gives them";
_Static_assert(AUX_GAP_KINDS_KEPT == 1000, "the message names the limit");

static size_t find_kind(const struct aux_gap_log *log, const struct aux_gap *gap)
{
    size_t index = 0;
    for (; index < log->kinds.count; index++) {
        const struct aux_gap *first = &log->kinds.items[index].first;
        if (first->binary == gap->binary && first->cause == gap->cause &&
            first->doubt == gap->doubt &&
            (first->explanation == in_other_binaries) == (gap->explanation == in_other_binaries))
            break;
    }
    return index;
}

/* The index of the kind that `gap` counts for, or the next. It loses its binary if it must. */
static size_t classify(const struct aux_gap_log *log, struct aux_gap *gap)
{
    const size_t index = find_kind(log, gap);
    if (index < log->kinds.count || index < AUX_GAP_KINDS_KEPT || !gap->binary)
        return index;
    gap->binary = NULL;
    gap->explanation = in_other_binaries;
    return find_kind(log, gap);
}

static bool precedes(const struct aux_gap *a, const struct aux_gap *b)
{
    if (a->time != b->time)
        return a->time < b->time;
    return a->queue != b->queue ? a->queue < b->queue : a->rank < b->rank;
}

bool aux_gap_log_count(struct aux_gap_log *log, const struct aux_gap *first, uint64_t count)
{
    struct aux_gap gap = *first;
    size_t index = classify(log, &gap);
    if (index == log->kinds.count && !AUX_PUSH(&log->kinds, (struct aux_gap_kind){gap, 0}))
        return false;
    struct aux_gap_kind *kinds = log->kinds.items;
    const struct aux_gap_kind kind = {
        precedes(&gap, &kinds[index].first) ? gap : kinds[index].first, kinds[index].count + count};
    for (; index && precedes(&kind.first, &kinds[index - 1].first); index--)
        kinds[index] = kinds[index - 1];
    kinds[index] = kind;
    log->count += count;
    return true;
}

bool aux_gap_log_list(struct aux_gap_log *log, const struct aux_gap *gap)
{
    size_t index = AUX_RANK(&log->earliest, time, gap->time);
    while (index && precedes(gap, &log->earliest.items[index - 1]))
        index--;
    if (index == AUX_GAPS_KEPT)
        return true;
    if (log->earliest.count < AUX_GAPS_KEPT && !AUX_PUSH(&log->earliest, *gap))
        return false;
    struct aux_gap *slot = &log->earliest.items[index];
    memmove(slot + 1, slot, (log->earliest.count - 1 - index) * sizeof *slot);
    *slot = *gap;
    return true;
}

struct aux_error *aux_gap_log_add(struct aux_gap_log *log, const struct aux_batch *batch,
                                  const struct aux_session *session,
                                  const struct aux_selection *selection)
{
    if (!batch->has_gaps)
        return NULL;
    AUX_EACH (event, &batch->events) {
        const struct aux_context *context = aux_context_of(batch, event);
        if (event->type != AUX_EVENT_GAP || !aux_selects_gap(selection, session, context, event))
            continue;
        if (selection->roster && !aux_roster_has_gap(selection->roster, batch->queue, event->time))
            continue;
        const struct aux_gap gap = {.time = event->time,
                                    .ip = event->ip,
                                    .offset = event->offset,
                                    .thread = context->thread,
                                    .source = batch->source,
                                    .binary = event->region ? event->region->binary : NULL,
                                    .cpu = context->cpu,
                                    .cause = event->cause,
                                    .doubt = aux_gap_doubt(event, &context->view, context->cpu),
                                    .queue = batch->queue,
                                    .rank = log->count};
        AUX_TRY_ALLOC(aux_gap_log_count(log, &gap, 1) && aux_gap_log_list(log, &gap));
    }
    return NULL;
}

static bool is_listed(const struct aux_gap_log *log, const struct aux_gap *gap)
{
    AUX_EACH (other, &log->earliest)
        if (other->time == gap->time && other->ip == gap->ip && other->offset == gap->offset &&
            other->cpu == gap->cpu && other->thread == gap->thread && other->cause == gap->cause)
            return true;
    return false;
}

bool aux_gap_log_join(struct aux_gap_log *log, struct aux_gap_log *more)
{
    size_t fresh = 0;
    AUX_EACH (gap, &more->earliest) {
        if (!is_listed(log, gap))
            more->earliest.items[fresh++] = *gap;
        else
            more->kinds.items[classify(more, gap)].count--;
    }
    more->earliest.count = fresh;
    AUX_EACH (gap, &more->earliest)
        if (!aux_gap_log_list(log, gap))
            return false;
    AUX_EACH (kind, &more->kinds)
        if (!aux_gap_log_count(log, &kind->first, kind->count))
            return false;
    more->count = more->earliest.count = more->kinds.count = 0;
    return true;
}

enum aux_gap_doubt aux_gap_doubt(const struct aux_event *gap, const struct aux_view *view,
                                 int32_t cpu)
{
    if (gap->cause != AUX_GAP_MISSING_CODE && gap->cause != AUX_GAP_WRONG_BINARY)
        return AUX_DOUBT_NONE;
    if (aux_view_is_ambiguous(view, gap->ip))
        return AUX_DOUBT_FILE;
    const bool ownerless = cpu >= 0 && view->epoch == AUX_ANY_EPOCH && !view->own;
    return ownerless && !gap->region && aux_is_user_address(gap->ip) ? AUX_DOUBT_THREAD
                                                                     : AUX_DOUBT_NONE;
}

const char *aux_gap_cause_name(enum aux_gap_cause cause)
{
    return causes[cause].name;
}

void aux_gap_explain(const struct aux_gap *gap, struct aux_text *text)
{
    if (gap->explanation) {
        aux_text_add(text, gap->explanation);
        return;
    }
    const struct aux_binary_file *file = gap->binary ? aux_binary_file(gap->binary) : NULL;
    if (gap->doubt == AUX_DOUBT_THREAD)
        aux_text_add(text, "the thread is unknown, because a CPU's trace with no clock does not "
                           "say which thread ran when; record with tsc, as in -e intel_pt/tsc/u, "
                           "with CoreSight's contextid, or with --per-thread");
    else if (gap->doubt == AUX_DOUBT_FILE)
        aux_text_printf(text,
                        "%s took the place of another file at the address, and a trace with no "
                        "clock does not say which of them ran; record with tsc, as in -e "
                        "intel_pt/tsc/u",
                        aux_binary_path(gap->binary));
    else if (!file)
        aux_text_add(text, causes[gap->cause].explanation);
    else if (file->problem)
        aux_text_add(text, file->problem);
    else if (gap->cause == AUX_GAP_MISSING_CODE)
        aux_text_printf(text,
                        "%s ends before the code that ran in it; give the file that was traced "
                        "with --symfs DIR",
                        file->path);
    else
        aux_text_printf(text, "in %s, %s", file->path, causes[gap->cause].explanation);
}
