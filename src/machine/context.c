#include "machine/machine.h"

enum {
    EMPTY_VIEW = 1
};

/* With no clock, a CPU's trace has an owner only if one thread alone ran there. */
static const struct aux_thread *thread_at(const struct aux_system *system, int32_t cpu, int32_t tid,
                                          uint64_t time, uint64_t *until)
{
    const struct aux_timeline *timeline =
        cpu >= 0 ? aux_table_get(&system->timeline_of_cpu, (uint32_t)cpu)
                 : aux_table_get(&system->timeline_of_tid, (uint32_t)tid);
    if (!timeline || !timeline->turns.count)
        return NULL;
    if (time == AUX_ANY_TIME && cpu >= 0 && timeline->turns.count > 1)
        return NULL;
    const size_t begun = AUX_RANK(&timeline->turns, time, time);
    if (begun < timeline->turns.count)
        *until = AUX_MIN(*until, timeline->turns.items[begun].time);
    return timeline->turns.items[begun - 1].thread;
}

static const char *name_at(const struct aux_thread *thread, uint64_t time, uint64_t *until)
{
    const size_t given = AUX_RANK(&thread->names, time, time);
    if (given < thread->names.count)
        *until = AUX_MIN(*until, thread->names.items[given].time);
    return thread->names.items[given - 1].name;
}

static uint32_t epoch_at(const struct aux_space *space, uint64_t time, uint64_t *until)
{
    if (time == AUX_ANY_TIME)
        return AUX_ANY_EPOCH;
    const size_t epoch = space ? AUX_RANK(&space->epochs, time, time) : 0;
    if (space && epoch < space->epochs.count)
        *until = AUX_MIN(*until, space->epochs.items[epoch].time);
    return (uint32_t)epoch;
}

/*
 * Both epochs only rise with time, so their sum tells the views of a space apart. Ids are even,
 * which leaves the odd ones for a guest that runs its hypervisor's code.
 */
static struct aux_view view_at(const struct aux_space *own, const struct aux_space *shared,
                               uint64_t time, uint64_t *until)
{
    struct aux_view view = {.own = own, .shared = shared};
    view.epoch = epoch_at(own, time, until);
    view.shared_epoch = epoch_at(shared, time, until);
    const struct aux_space *numbered = own ? own : shared;
    const uint32_t number = time == AUX_ANY_TIME
                                ? numbered->timeless_view
                                : numbered->first_view + view.epoch + view.shared_epoch;
    view.id = 2 * (number + 1);
    return view;
}

static struct aux_context context_in(const struct aux_system *system, int32_t cpu, int32_t tid,
                                     uint64_t time)
{
    struct aux_context context = {.comm = ":-1", .cpu = cpu, .vcpu = -1, .until = UINT64_MAX};
    context.thread = thread_at(system, cpu, tid, time, &context.until);
    if (context.thread)
        context.comm = name_at(context.thread, time, &context.until);
    const struct aux_space *own = context.thread
                                      ? context.thread->space
                                      : aux_table_get(&system->space_of_cpu, (uint32_t)cpu);
    context.view = view_at(own, &system->shared, time, &context.until);
    return context;
}

struct aux_context aux_machine_context(const struct aux_machine *machine, int32_t cpu, int32_t tid,
                                       uint64_t time)
{
    return context_in(&machine->host, cpu, tid, time);
}

/* The context in a guest that has sideband, of `tid` or, if that is -1, of `vcpu`. */
static struct aux_context context_in_guest(const struct aux_system *guest, int32_t cpu,
                                           int32_t vcpu, int32_t tid, uint64_t time)
{
    struct aux_context context = context_in(guest, tid == -1 ? vcpu : -1, tid, time);
    context.cpu = cpu;
    context.machine_pid = guest->owner;
    context.vcpu = vcpu;
    context.guest = true;
    return context;
}

struct aux_context aux_machine_guest_context(const struct aux_machine *machine,
                                             const struct aux_context *host, uint64_t time)
{
    const struct aux_thread *thread = host->thread;
    const struct aux_system *guest = thread ? aux_machine_guest(machine, thread->pid) : NULL;
    const int32_t *vcpu = guest ? aux_table_get(&guest->vcpu_of_tid, (uint32_t)thread->tid) : NULL;
    if (vcpu) {
        struct aux_context context = context_in_guest(guest, host->cpu, *vcpu, -1, time);
        context.until = AUX_MIN(context.until, host->until);
        return context;
    }

    struct aux_context context = *host;
    context.guest = true;
    if (!guest)
        guest = aux_machine_guest(machine, 0);
    if (thread && machine->guest_code) {
        context.comm = thread->space->guest_name;
        context.view.shared = guest ? &guest->shared : NULL;
        context.view.shared_epoch = AUX_ANY_EPOCH;
        context.view.id++;
    } else {
        context.view = guest ? view_at(NULL, &guest->shared, time, &context.until)
                             : (struct aux_view){.id = EMPTY_VIEW};
    }
    return context;
}

struct aux_context aux_machine_sample_context(const struct aux_machine *machine,
                                              const struct aux_origin *origin, bool guest)
{
    const uint64_t time = origin->time ? origin->time : AUX_ANY_TIME;
    const struct aux_system *system =
        origin->machine_pid ? aux_machine_guest(machine, origin->machine_pid) : NULL;
    if (system)
        return context_in_guest(system, origin->cpu, origin->vcpu, origin->tid, time);
    struct aux_context context = context_in(&machine->host, -1, origin->tid, time);
    context.cpu = origin->cpu;
    return guest ? aux_machine_guest_context(machine, &context, time) : context;
}

const struct aux_mapping *aux_view_find(const struct aux_view *view, uint64_t address)
{
    const struct aux_mapping *mapping =
        view->own ? aux_space_find(view->own, view->epoch, address) : NULL;
    return mapping || !view->shared ? mapping
                                    : aux_space_find(view->shared, view->shared_epoch, address);
}

bool aux_view_is_ambiguous(const struct aux_view *view, uint64_t address)
{
    return view->epoch == AUX_ANY_EPOCH && view->own && aux_space_is_contested(view->own, address);
}
