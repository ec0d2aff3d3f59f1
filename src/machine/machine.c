#include "machine/machine.h"

#include "machine/jit.h"
#include "machine/kernel.h"
#include "machine/maps.h"
#include "machine/system.h"

#include <inttypes.h>

enum {
    MAX_VIEWS = 1 << 28 /* The code graph packs twice this and an instruction set into 32 bits. */
};

void aux_machine_deinit(struct aux_machine *machine)
{
    aux_jits_deinit(machine);
    aux_catalog_deinit(&machine->catalog);
    AUX_EACH (thread, &machine->threads)
        free((*thread)->names.items);
    AUX_EACH (space, &machine->spaces)
        aux_space_deinit(*space);
    AUX_EACH (timeline, &machine->timelines)
        free((*timeline)->turns.items);
    AUX_EACH (guest, &machine->guests)
        aux_system_deinit(*guest);
    aux_system_deinit(&machine->host);
    aux_table_deinit(&machine->guest_of_pid);
    aux_table_deinit(&machine->build_id_of_path);
    free(machine->guests.items);
    free(machine->threads.items);
    free(machine->spaces.items);
    free(machine->changed.items);
    free(machine->timelines.items);
    aux_arena_deinit(&machine->arena);
}

struct aux_error *aux_machine_check(const struct aux_machine *machine)
{
    return machine->catalog.shortage.happened ? aux_error_memory() : NULL;
}

struct aux_system *aux_machine_guest(const struct aux_machine *machine, int32_t pid)
{
    return aux_table_get(&machine->guest_of_pid, (uint32_t)pid);
}

uint64_t aux_machine_switch_ip(const struct aux_machine *machine)
{
    const struct aux_system *host = &machine->host;
    return host->kernel_mapped && aux_machine_records_kernel(machine)
               ? aux_kernel_switch_ip(host->kernel)
               : 0;
}

static struct aux_error *load_segment(struct aux_machine *machine, struct aux_binary *binary,
                                      const struct aux_load_segment *segment, uint64_t bias)
{
    const struct aux_quotas *quotas = &machine->catalog.quotas;
    const uint64_t start = bias + segment->address;
    if (segment->size > UINT64_MAX - start)
        return aux_error_create(AUX_ERROR_USAGE, "%s does not fit in memory at %#" PRIx64,
                                aux_binary_path(binary), bias);
    const struct aux_region *region =
        aux_catalog_region(&machine->catalog, (struct aux_region){binary, segment->file_offset,
                                                                  segment->size, .index = 0});
    AUX_TRY_ALLOC(region);
    if (!region->size)
        return NULL;
    AUX_TRY_WITHIN(quotas,
                   aux_space_cover(&machine->host.shared, &machine->catalog, start, region));
    AUX_EACH (core, &machine->spaces)
        AUX_TRY_WITHIN(quotas, aux_space_cover(*core, &machine->catalog, start, region));
    return NULL;
}

struct aux_error *aux_machine_load_image(struct aux_machine *machine, const char *path,
                                         uint64_t bias)
{
    struct aux_binary *binary = aux_catalog_binary(
        &machine->catalog, &(struct aux_wanted_file){
                               .path = path, .owner = AUX_HOST, .search = machine->catalog.search});
    AUX_TRY_ALLOC(binary);
    struct aux_load_segments segments = {0};
    struct aux_error *error = aux_binary_segments(binary, &segments);
    for (size_t i = 0; !error && i < segments.count; i++)
        error = load_segment(machine, binary, &segments.items[i], bias);
    free(segments.items);
    return error;
}

static struct aux_space *space_of_cpu(struct aux_machine *machine, int32_t cpu)
{
    struct aux_table *table = &machine->host.space_of_cpu;
    struct aux_space *space = aux_table_get(table, (uint32_t)cpu);
    if (space)
        return space;
    space = aux_arena_alloc(&machine->arena, sizeof *space);
    if (!space || !AUX_PUSH(&machine->spaces, space))
        return NULL;
    space->shared = &machine->host.shared;
    return aux_machine_touch(machine, space) && aux_table_put(table, (uint32_t)cpu, space) ? space
                                                                                           : NULL;
}

struct aux_error *aux_machine_load_dump(struct aux_machine *machine,
                                        const struct aux_memory_dump *dump)
{
    struct aux_catalog *catalog = &machine->catalog;
    const struct aux_wanted_file wanted = {
        .path = dump->name, .kind = AUX_KIND_DUMP, .owner = AUX_HOST, .contents = dump->file};
    struct aux_binary *binary = aux_catalog_binary(catalog, &wanted);
    AUX_TRY_ALLOC(binary);
    const uint64_t size =
        AUX_MIN(dump->size, UINT64_MAX - AUX_MAX(dump->address, dump->file_offset));
    if (!size)
        return NULL;
    const struct aux_region *region = aux_catalog_region(
        catalog, (struct aux_region){binary, dump->file_offset, size, .index = 0});
    AUX_TRY_WITHIN(&catalog->quotas, region && aux_space_cover(&machine->host.shared, catalog,
                                                               dump->address, region));
    if (dump->cpu < 0)
        return NULL;
    struct aux_space *own = space_of_cpu(machine, dump->cpu);
    AUX_TRY_WITHIN(&catalog->quotas, own && aux_space_cover(own, catalog, dump->address, region));
    return NULL;
}

bool aux_machine_add_core(struct aux_machine *machine, int32_t cpu)
{
    return space_of_cpu(machine, cpu);
}

/* A space that outgrows its range of numbers gets a new one, so no number changes its meaning. */
static void number_views(struct aux_machine *machine, struct aux_space *space)
{
    const size_t count =
        1 + space->epochs.count + (space->shared ? space->shared->epochs.count : 0);
    if (count == space->view_count)
        return;
    space->view_count = (uint32_t)count;
    space->timeless_view = (uint32_t)machine->views_given++;
    if (count <= space->view_capacity)
        return;
    space->view_capacity = AUX_MAX(space->view_count, 2 * space->view_capacity);
    space->first_view = (uint32_t)machine->views_given;
    machine->views_given += space->view_capacity;
}

/* Sets `renumbered` if the kernel has new epochs, which make new views of every process. */
static bool freeze_system(struct aux_machine *machine, struct aux_system *system, bool *renumbered)
{
    if (!aux_map_unrecorded_kernel(machine, system))
        return false;
    const uint32_t before = system->shared.view_count;
    number_views(machine, &system->shared);
    *renumbered |= system->shared.view_count != before;
    return aux_space_freeze(&system->shared, &machine->catalog);
}

static bool freeze(struct aux_machine *machine)
{
    bool renumbered = false;
    if (!freeze_system(machine, &machine->host, &renumbered))
        return false;
    AUX_EACH (guest, &machine->guests)
        if (!freeze_system(machine, *guest, &renumbered))
            return false;
    if (renumbered)
        AUX_EACH (space, &machine->spaces)
            number_views(machine, *space);
    AUX_EACH (space, &machine->changed) {
        if (!aux_space_freeze(*space, &machine->catalog))
            return false;
        number_views(machine, *space);
        (*space)->changed = false;
    }
    machine->changed.count = 0;
    return true;
}

struct aux_error *aux_machine_finish(struct aux_machine *machine)
{
    AUX_TRY_WITHIN(&machine->catalog.quotas,
                   aux_jits_refresh(machine) && aux_jits_advance(machine, UINT64_MAX));
    return aux_machine_freeze(machine);
}

struct aux_error *aux_machine_freeze(struct aux_machine *machine)
{
    AUX_TRY_WITHIN(&machine->catalog.quotas, freeze(machine));
    if (machine->views_given >= MAX_VIEWS)
        return aux_error_create(
            AUX_ERROR_UNSUPPORTED,
            "the kernel's code changes too often under too many processes, past the limit of %d "
            "views of memory; record for less time, or user space only",
            MAX_VIEWS);
    return NULL;
}
