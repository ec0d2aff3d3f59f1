#include "machine/machine.h"

#include <inttypes.h>

void aux_machine_deinit(struct aux_machine *machine)
{
    AUX_EACH (thread, &machine->threads)
        free((*thread)->names.items);
    AUX_EACH (space, &machine->spaces)
        aux_space_deinit(*space);
    AUX_EACH (timeline, &machine->timelines)
        free((*timeline)->turns.items);
    free(machine->threads.items);
    free(machine->spaces.items);
    free(machine->timelines.items);
    aux_table_deinit(&machine->timeline_of_cpu);
    aux_table_deinit(&machine->timeline_of_tid);
    aux_table_deinit(&machine->space_of_pid);
    aux_space_deinit(&machine->shared);
    aux_catalog_deinit(&machine->catalog);
    aux_arena_deinit(&machine->arena);
}

static struct aux_error *load_segment(struct aux_machine *machine, struct aux_binary *binary,
                                      const struct aux_load_segment *segment, uint64_t bias)
{
    const uint64_t start = bias + segment->address;
    if (segment->size > UINT64_MAX - start)
        return aux_error_create(AUX_ERROR_USAGE, "%s does not fit in memory at %#" PRIx64,
                                aux_binary_path(binary), bias);
    const struct aux_region *region =
        aux_catalog_region(&machine->catalog, binary, segment->file_offset, segment->size);
    AUX_TRY_ALLOC(region && (!region->size ||
                             aux_space_map(&machine->shared, &machine->catalog, 0, start, region)));
    return NULL;
}

struct aux_error *aux_machine_load_image(struct aux_machine *machine, const char *path,
                                         uint64_t bias)
{
    struct aux_binary *binary =
        aux_catalog_binary(&machine->catalog, path, &(struct aux_build_id){0}, false);
    AUX_TRY_ALLOC(binary);
    struct aux_load_segments segments = {0};
    struct aux_error *error = aux_binary_segments(binary, &segments);
    for (size_t i = 0; !error && i < segments.count; i++)
        error = load_segment(machine, binary, &segments.items[i], bias);
    free(segments.items);
    return error;
}

struct aux_error *aux_machine_freeze(struct aux_machine *machine)
{
    AUX_TRY_ALLOC(aux_space_freeze(&machine->shared));
    uint32_t views = 2; /* 1 is the view of an unknown thread. */
    AUX_EACH (space, &machine->spaces) {
        AUX_TRY_ALLOC(aux_space_freeze(*space));
        (*space)->first_view = views;
        views += (uint32_t)(*space)->epochs.count + 2; /* The first epoch and AUX_ANY_EPOCH. */
    }
    return NULL;
}

/* With no clock, a CPU's trace has an owner only if one thread alone ran there. */
static const struct aux_thread *thread_at(const struct aux_timeline *timeline, bool of_cpu,
                                          uint64_t time, uint64_t *until)
{
    if (!timeline || !timeline->turns.count)
        return NULL;
    if (time == AUX_ANY_TIME && of_cpu && timeline->turns.count > 1)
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

static void view_at(struct aux_view *view, const struct aux_space *space, uint64_t time,
                    uint64_t *until)
{
    const size_t epoch = AUX_RANK(&space->epochs, time, time);
    if (epoch < space->epochs.count)
        *until = AUX_MIN(*until, space->epochs.items[epoch].time);
    view->own = space;
    view->epoch = time == AUX_ANY_TIME ? AUX_ANY_EPOCH : (uint32_t)epoch;
    view->id = space->first_view + (uint32_t)epoch + (time == AUX_ANY_TIME);
}

struct aux_context aux_machine_context(const struct aux_machine *machine, int32_t cpu, int32_t tid,
                                       uint64_t time)
{
    struct aux_context context = {
        .comm = ":-1",
        .cpu = cpu,
        .view = {.shared = &machine->shared, .id = 1},
        .until = UINT64_MAX,
    };
    const struct aux_timeline *timeline =
        cpu >= 0 ? aux_table_get(&machine->timeline_of_cpu, (uint32_t)cpu)
                 : aux_table_get(&machine->timeline_of_tid, (uint32_t)tid);
    context.thread = thread_at(timeline, cpu >= 0, time, &context.until);
    if (context.thread) {
        context.comm = name_at(context.thread, time, &context.until);
        view_at(&context.view, context.thread->space, time, &context.until);
    }
    return context;
}

const struct aux_mapping *aux_view_find(const struct aux_view *view, uint64_t address)
{
    const struct aux_mapping *mapping =
        view->own ? aux_space_find(view->own, view->epoch, address) : NULL;
    return mapping ? mapping : aux_space_find(view->shared, AUX_ANY_EPOCH, address);
}
