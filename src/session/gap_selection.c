#include "session/gap_selection.h"

/* Trace before a first sync point has no time of its own, so its gap bears a later one. */
static struct aux_interval extent_of(const struct aux_event *gap)
{
    return (struct aux_interval){gap->cause == AUX_GAP_NO_SYNC ? 0 : gap->time,
                                 gap->until > gap->time ? gap->until - 1 : gap->time};
}

static bool may_be_selected(const struct aux_selection *selection,
                            const struct aux_context *context)
{
    return !context->thread || aux_selects_context(selection, context);
}

/* Whether a selected thread held the queue of `hit` at a selected time within `extent`. */
static bool hides_a_turn(const struct aux_selection *selection, const struct aux_machine *machine,
                         const struct aux_context *hit, struct aux_interval extent)
{
    const int32_t tid = hit->thread ? hit->thread->tid : -1;
    for (uint64_t time = extent.first;;) {
        const struct aux_context context = aux_machine_context(machine, hit->cpu, tid, time);
        const struct aux_interval turn = {time, AUX_MIN(context.until - 1, extent.last)};
        if (may_be_selected(selection, &context) && aux_intervals_meet(&selection->times, turn))
            return true;
        if (context.until > extent.last || context.until == UINT64_MAX)
            return false;
        time = context.until;
    }
}

bool aux_selects_gap(const struct aux_selection *selection, const struct aux_session *session,
                     const struct aux_context *context, const struct aux_event *gap)
{
    if (!aux_intervals_hold(&selection->cpus, (uint64_t)context->cpu))
        return false;
    if (may_be_selected(selection, context) && aux_selects_time(selection, gap->time))
        return true;
    const struct aux_interval extent = extent_of(gap);
    if (!session->decoder->timebase.mult || !aux_intervals_meet(&selection->times, extent))
        return false;
    /* A pipe may not yet have told who runs next, and the host's turns say nothing of a guest's. */
    if ((!session->loaded && extent.last > session->last_time) || context->machine_pid)
        return true;
    return hides_a_turn(selection, &session->machine, context, extent);
}
