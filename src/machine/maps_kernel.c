#include "machine/maps.h"

#include "machine/kernel.h"
#include "machine/symbol_text.h"
#include "machine/system.h"

#include <limits.h>
#include <stdio.h>

enum {
    NAME_SIZE = 80,
    MAX_SAVED_SEGMENT = 256 << 20, /* Larger ones are /proc/kcore's windows on all of memory. */
};

#define KERNEL_HALF (UINT64_C(1) << 63)

static const char *kernel_name(const struct aux_system *system, char name[NAME_SIZE])
{
    if (system->owner > 0) {
        snprintf(name, NAME_SIZE, "[guest.kernel.kallsyms.%d]", system->owner);
        return name;
    }
    return system->owner == AUX_HOST ? "[kernel.kallsyms]" : "[guest.kernel.kallsyms]";
}

/* "/lib/modules/6.1/snd-pcm.ko.xz" is "[snd_pcm]". */
static const char *module_name(const char *path, char name[NAME_SIZE])
{
    const char *slash = strrchr(path, '/'), *ending = slash ? strstr(slash, ".ko") : NULL;
    if (!ending)
        return path;
    snprintf(name, NAME_SIZE, "[%.*s]", (int)(ending - slash - 1), slash + 1);
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    return name;
}

/* With a kcore that was named, perf calls the kernel and its modules by one name. */
static bool map_part(struct aux_machine *machine, struct aux_system *system,
                     enum aux_layer_name layer, uint64_t time, struct aux_wanted_file wanted)
{
    wanted.size = AUX_MIN(wanted.size, UINT64_MAX - wanted.start);
    if (!wanted.size)
        return true;
    struct aux_region part = {aux_catalog_binary(&machine->catalog, &wanted), wanted.start,
                              wanted.size, .name = layer == AUX_MAPPED ? system->kcore_name : NULL};
    const struct aux_region *region =
        part.binary ? aux_catalog_region(&machine->catalog, part) : NULL;
    return region &&
           aux_space_map(&system->shared, layer, &machine->catalog, time, wanted.start, region);
}

static bool map_image(struct aux_machine *machine, struct aux_system *system, uint64_t time,
                      uint64_t start, uint64_t size)
{
    char name[NAME_SIZE];
    struct aux_wanted_file wanted =
        aux_system_wants(system, AUX_KIND_KERNEL, kernel_name(system, name));
    wanted.build_id = aux_kernel_facts(system->kernel)->build_id;
    wanted.start = start;
    wanted.size = size;
    return map_part(machine, system, AUX_MAPPED, time, wanted);
}

/* Whether its files are known by name, so that looking at them costs no search. */
static bool has_named_files(const struct aux_system *system)
{
    const struct aux_kernel_paths *named = &system->search.kernel;
    return named->kallsyms || named->vmlinux || named->modules || system->search.pack;
}

/* A saved kcore holds code that no record may mention, so all of it lies under the rest. */
static bool map_kcore(struct aux_machine *machine, struct aux_system *system)
{
    const struct aux_kernel_files *files = aux_kernel_files(system->kernel);
    if (!files || !files->named_kcore)
        return files;
    char name[NAME_SIZE];
    system->kcore_name = aux_arena_strdup(&machine->arena, kernel_name(system, name));
    AUX_EACH (segment, &files->kcore.segments)
        if (segment->size <= MAX_SAVED_SEGMENT &&
            !map_image(machine, system, 0, segment->address, segment->size))
            return false;
    AUX_EACH (part, &files->kcore.parts)
        if (part->borrowed && !map_image(machine, system, 0, part->address, part->bytes.size))
            return false;
    return system->kcore_name;
}

static bool map_listed_modules(struct aux_machine *machine, struct aux_system *system,
                               struct aux_bytes list)
{
    struct aux_cursor text = aux_cursor_over(list);
    for (struct aux_listed_module module; aux_modules_next(&text, &module);) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "[%.*s]", (int)AUX_MIN(module.name.size, NAME_SIZE),
                 (const char *)module.name.data);
        struct aux_wanted_file wanted = aux_system_wants(system, AUX_KIND_MODULE, name);
        wanted.start = module.start;
        wanted.size = module.size;
        if (!map_part(machine, system, AUX_MAPPED, 0, wanted))
            return false;
    }
    return true;
}

bool aux_map_unrecorded_kernel(struct aux_machine *machine, struct aux_system *system)
{
    if (system->kernel_mapped || !has_named_files(system))
        return true;
    system->kernel_mapped = true;
    const struct aux_kernel_files *files = aux_kernel_files(system->kernel);
    if (!files)
        return false;
    const bool only_names =
        files->kallsyms.bytes.size && !files->vmlinux_segments.count && !files->named_kcore;
    if (only_names && !map_image(machine, system, 0, KERNEL_HALF, KERNEL_HALF))
        return false;
    AUX_EACH (segment, &files->vmlinux_segments)
        if (!map_image(machine, system, 0, segment->address + files->vmlinux_slide, segment->size))
            return false;
    return map_kcore(machine, system) &&
           (files->named_kcore || map_listed_modules(machine, system, files->modules.bytes));
}

/* The header lists a kernel under the name of its mapping, or as a vmlinux that perf found. */
static const struct aux_build_id *kernel_build_id(const struct aux_machine *machine,
                                                  const struct aux_system *system,
                                                  const struct aux_mmap_record *mmap)
{
    if (!mmap->build_id.size)
        AUX_EACH (named, &machine->recording->features.build_ids)
            if (named->owner == system->owner && named->kernel && !strstr(named->path, ".ko") &&
                (strstr(named->path, "kernel.kallsyms") || strstr(named->path, "vmlinux")))
                return &named->id;
    return &mmap->build_id;
}

/* The name of the kernel's own mapping ends with a symbol, whose address is in place of an offset.
 */
static bool map_kernel_itself(struct aux_machine *machine, struct aux_system *system, uint64_t time,
                              const struct aux_mmap_record *mmap)
{
    if (!system->kernel_mapped) {
        system->kernel_mapped = true;
        struct aux_kernel_facts *facts = aux_kernel_facts(system->kernel);
        facts->build_id = *kernel_build_id(machine, system, mmap);
        if (system->owner == AUX_HOST)
            facts->release = machine->recording->features.os_release;
        facts->search.foreign |= !aux_machine_ran_this_kernel(machine);
        const char *bracket = strchr(mmap->path, ']');
        if (bracket && bracket[1] && mmap->file_offset) {
            facts->reference = aux_arena_strdup(&machine->arena, bracket + 1);
            facts->reference_address = mmap->file_offset;
            if (!facts->reference)
                return false;
        }
        if (has_named_files(system) && !map_kcore(machine, system))
            return false;
    }
    /* Old versions of perf start the mapping at 0. With kptr_restrict, it has no size either. */
    if (!mmap->start && !mmap->size)
        return map_image(machine, system, time, KERNEL_HALF, KERNEL_HALF);
    const uint64_t skipped = !mmap->start && mmap->file_offset < mmap->size ? mmap->file_offset : 0;
    return map_image(machine, system, time, mmap->start + skipped, mmap->size - skipped);
}

bool aux_map_kernel(struct aux_machine *machine, struct aux_system *system, uint64_t time,
                    const struct aux_mmap_record *mmap)
{
    static const char host[] = "[kernel.kallsyms", guest[] = "[guest.kernel.kallsyms";
    if (!mmap->executable)
        return true;
    if (!strncmp(mmap->path, host, strlen(host)) || !strncmp(mmap->path, guest, strlen(guest)))
        return map_kernel_itself(machine, system, time, mmap);

    struct aux_wanted_file wanted = aux_system_wants(system, AUX_KIND_MODULE, mmap->path);
    const struct aux_build_id *id = aux_mapped_build_id(machine, system, mmap);
    char name[NAME_SIZE];
    if (id)
        wanted.build_id = *id;
    /* perf keeps the path of a module that its header lists. */
    if (!id || id == &mmap->build_id)
        wanted.name = module_name(mmap->path, name);
    wanted.start = mmap->start;
    wanted.size = mmap->size;
    return map_part(machine, system, AUX_MAPPED, time, wanted);
}

static struct aux_cursor body_of(const struct aux_record *record)
{
    struct aux_cursor body = aux_cursor_over(record->bytes);
    aux_cursor_take(&body, sizeof(struct perf_event_header));
    return body;
}

bool aux_map_ksymbol(struct aux_machine *machine, struct aux_system *system,
                     const struct aux_record *record)
{
    struct aux_cursor body = body_of(record);
    const uint64_t start = aux_cursor_u64(&body), size = aux_cursor_u32(&body);
    const uint16_t type = aux_cursor_u16(&body), flags = aux_cursor_u16(&body);
    const char *name = aux_cursor_string(&body);
    if (body.overrun || size > UINT64_MAX - start)
        return true;
    if (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return aux_space_unmap(&system->shared, AUX_GENERATED, &machine->catalog,
                               record->origin.time, start, start + size);
    struct aux_wanted_file wanted = aux_system_wants(
        system, type == PERF_RECORD_KSYMBOL_TYPE_OOL ? AUX_KIND_TRAMPOLINE : AUX_KIND_BPF, name);
    wanted.start = start;
    wanted.size = size;
    return map_part(machine, system, AUX_GENERATED, record->origin.time, wanted);
}

bool aux_map_text_poke(struct aux_system *system, const struct aux_record *record)
{
    struct aux_cursor body = body_of(record);
    const uint64_t address = aux_cursor_u64(&body);
    const uint16_t old_size = aux_cursor_u16(&body), new_size = aux_cursor_u16(&body);
    const struct aux_bytes before = aux_cursor_take(&body, old_size);
    const struct aux_bytes after = aux_cursor_take(&body, new_size);
    return body.overrun || !(old_size || new_size) ||
           aux_space_poke(&system->shared, record->origin.time, address, before, after);
}
