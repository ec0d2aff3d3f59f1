#include "record/request.h"

#include "record/command.h"
#include "record/kcore.h"
#include "record/system.h"

#include <stdio.h>

static const char *find_conflict(const struct aux_record_options *options, bool snapshots)
{
    const struct aux_target *target = &options->target;
    const struct aux_snapshot_options *snapshot = &options->snapshot;
    const bool tasks = target->pids.count || target->tids.count;
    const bool cpus = target->all_cpus || target->cpus.count;
    if (!target->command && !tasks && !cpus)
        return "there is nothing to trace: give a command after --, or -p, -t, -C or -a";
    if (tasks && cpus)
        return "-p and -t cannot go with -a or -C: trace either threads or CPUs";
    if (target->per_thread && cpus)
        return "--per-thread cannot go with -a or -C, which need a ring for each CPU";
    if (!snapshot->trigger && (snapshot->slower_than_ns || snapshot->after_ns))
        return "--trigger-slower-than and --trigger-after need --trigger SYMBOL";
    if (snapshots && options->aux_sample_size)
        return "--aux-sample cannot go with snapshots, since both take the trace from its ring";
    if (options->aux_size && snapshot->size > options->aux_size)
        return "a snapshot cannot be larger than its ring: lower -S, or raise -m ,SIZE";
    return NULL;
}

/* Where a symbol with no file is looked for, or NULL. */
static const char *main_program(const struct aux_unit_request *request, char buffer[32])
{
    const struct aux_target *target = &request->options->target;
    const aux_id_list *ids = target->pids.count ? &target->pids : &target->tids;
    if (!ids->count)
        return request->program;
    snprintf(buffer, 32, "/proc/%d/exe", ids->items[0]);
    return buffer;
}

struct aux_error *aux_unit_request_init(struct aux_unit_request *request,
                                        const struct aux_record_options *options,
                                        struct aux_arena *arena)
{
    const struct aux_snapshot_options *snapshot = &options->snapshot;
    request->options = options;
    request->snapshots = snapshot->enabled || snapshot->trigger || snapshot->count;
    const char *conflict = find_conflict(options, request->snapshots);
    if (conflict)
        return aux_error_create(AUX_ERROR_USAGE, "%s", conflict);
    AUX_EACH (list, &options->events)
        AUX_TRY(aux_event_specs_parse(&request->events, *list));
    if (options->target.command)
        AUX_TRY(aux_command_find(options->target.command[0], arena, &request->program));
    if (options->kcore_dir)
        AUX_TRY(aux_kcore_check(aux_procfs()));

    char buffer[32];
    const char *program = main_program(request, buffer);
    if (options->filter)
        AUX_TRY(aux_address_filters_init(&request->filters, options->filter, program));
    if (!snapshot->trigger)
        return NULL;
    AUX_TRY(aux_code_range_parse(snapshot->trigger, program, arena, &request->trigger));
    if (!request->trigger.path)
        return aux_error_create(AUX_ERROR_USAGE,
                                "%s is not a function of the program: a trigger must be in user "
                                "space; if it is in a library, write %s@FILE",
                                snapshot->trigger, snapshot->trigger);
    return NULL;
}

void aux_unit_request_deinit(struct aux_unit_request *request)
{
    aux_event_specs_deinit(&request->events);
    aux_address_filters_deinit(&request->filters);
}
