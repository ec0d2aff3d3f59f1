#include "cli/unmatched.h"

#include "shard/shard.h"

static bool has_thread(const struct aux_session *session, const struct aux_selection *selection)
{
    AUX_EACH (thread, &session->machine.threads)
        AUX_EACH (name, &(*thread)->names)
            if (aux_selects_thread(selection, (*thread)->pid, (*thread)->tid, name->name))
                return true;
    return false;
}

/* The CPUs that count are those with trace or, if there are none, all of the machine's. */
static bool has_cpu(const struct aux_session *session, const struct aux_intervals *cpus)
{
    bool traced_by_cpu = false;
    AUX_EACH (queue, &session->queues.all) {
        if ((*queue)->cpu < 0)
            continue;
        if (aux_intervals_hold(cpus, (uint64_t)(*queue)->cpu))
            return true;
        traced_by_cpu = true;
    }
    if (traced_by_cpu || !session->recording)
        return false;
    const uint32_t count = session->recording->features.cpu_count;
    AUX_EACH (interval, cpus)
        if (!count || interval->first < count)
            return true;
    return false;
}

static bool has_time(const struct aux_session *session, const struct aux_intervals *times)
{
    AUX_EACH (interval, times)
        if (interval->first <= session->last_time && interval->last >= session->first_time)
            return true;
    return !session->first_time;
}

/* The option that matches nothing by itself, or NULL. */
static const char *unmatched_option(const struct aux_session *session,
                                    const struct aux_selection *all)
{
    if (all->pids.count && !has_thread(session, &(struct aux_selection){.pids = all->pids}))
        return "--pid";
    if (all->tids.count && !has_thread(session, &(struct aux_selection){.tids = all->tids}))
        return "--tid";
    if (all->comms && !has_thread(session, &(struct aux_selection){.comms = all->comms}))
        return "--comms";
    if (all->cpus.count && !has_cpu(session, &all->cpus))
        return "--cpu";
    if (all->times.count && !has_time(session, &all->times))
        return "--time";
    return NULL;
}

void cli_describe_unmatched(const struct cli_reader *reader, struct aux_text *text)
{
    const struct aux_session *session = reader->session;
    const struct aux_selection *selection = &reader->selection;
    const char *option = unmatched_option(session, selection);
    const bool filters_threads = selection->pids.count || selection->tids.count || selection->comms;
    if (option)
        aux_text_printf(
            text, "%s matches nothing in %s; `auxtrace info` lists its threads, CPUs and times",
            option, session->name);
    else if (reader->yield == CLI_YIELD_NONE ||
             (filters_threads && !has_thread(session, selection)))
        aux_text_printf(text, "the filters leave nothing of %s", session->name);
}

void cli_warn_if_unmatched(const struct cli_reader *reader)
{
    if (reader->yield == CLI_YIELD_SOME)
        return;
    struct aux_text text = {0};
    if (reader->merged)
        aux_text_add(&text, reader->merged->unmatched);
    else
        cli_describe_unmatched(reader, &text);
    if (text.count || text.failed)
        cli_warn_text(&text);
    else
        aux_text_deinit(&text);
}

struct aux_error *cli_nothing_decoded(const struct cli_reader *reader, const char *ending)
{
    cli_warn_if_unmatched(reader);
    return aux_error_create(AUX_ERROR_INPUT, "no instruction was decoded from %s%s",
                            reader->session->name, ending);
}
