#include "session/selection.h"

void aux_selection_deinit(struct aux_selection *selection)
{
    free(selection->pids.items);
    free(selection->tids.items);
    free(selection->cpus.items);
    free(selection->times.items);
}

bool aux_intervals_hold(const struct aux_intervals *intervals, uint64_t number)
{
    AUX_EACH (interval, intervals)
        if (number >= interval->first && number <= interval->last)
            return true;
    return !intervals->count;
}

bool aux_intervals_meet(const struct aux_intervals *intervals, struct aux_interval wanted)
{
    AUX_EACH (interval, intervals)
        if (wanted.last >= interval->first && wanted.first <= interval->last)
            return true;
    return !intervals->count;
}

bool aux_list_has(const char *list, const char *name)
{
    const size_t length = strlen(name);
    do {
        const size_t item = strcspn(list, ",");
        if (item == length && memcmp(list, name, length) == 0)
            return true;
        list += item;
    } while (*list++);
    return false;
}

bool aux_selects_thread(const struct aux_selection *selection, int32_t pid, int32_t tid,
                        const char *comm)
{
    return aux_intervals_hold(&selection->pids, (uint64_t)pid) &&
           aux_intervals_hold(&selection->tids, (uint64_t)tid) &&
           (!selection->comms || aux_list_has(selection->comms, comm));
}

bool aux_selects_context(const struct aux_selection *selection, const struct aux_context *context)
{
    const struct aux_thread *thread = context->thread;
    return aux_intervals_hold(&selection->cpus, (uint64_t)context->cpu) &&
           aux_selects_thread(selection, thread ? thread->pid : -1, thread ? thread->tid : -1,
                              context->comm);
}
