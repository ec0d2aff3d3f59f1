#include "machine/maps.h"

#include "machine/jit.h"
#include "machine/jitdump.h"
#include "machine/locate.h"
#include "machine/system.h"

#include <stdio.h>

const struct aux_build_id *aux_mapped_build_id(const struct aux_machine *machine,
                                               const struct aux_system *system,
                                               const struct aux_mmap_record *mmap)
{
    if (mmap->build_id.size)
        return &mmap->build_id;
    AUX_EACH (named, &machine->recording->features.build_ids)
        if (named->owner == system->owner && strcmp(named->path, mmap->path) == 0)
            return &named->id;
    return NULL;
}

/* perf names these after the JIT's map, and other memory after itself. */
static bool is_named_after_map(const char *path)
{
    static const char *const starts[] = {"//anon", "/dev/zero", "/anon_hugepage",
                                         "[stack", "/SYSV",     "[heap]"};
    for (size_t i = 0; i < AUX_COUNT(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* A 64-bit kernel gives a 32-bit process another vdso, under the same name. */
static bool is_compat_vdso(const struct aux_machine *machine, const struct aux_mmap_record *mmap)
{
    const char *arch = machine->recording->features.arch;
    return strcmp(mmap->path, "[vdso]") == 0 && mmap->start <= UINT32_MAX && arch &&
           strstr(arch, "64");
}

static const struct aux_region *region_of(struct aux_machine *machine, struct aux_system *system,
                                          const struct aux_mmap_record *mmap, uint64_t size)
{
    struct aux_wanted_file wanted = aux_system_wants(system, AUX_KIND_FILE, mmap->path);
    struct aux_region region = {.file_offset = mmap->file_offset, .size = size};
    char map_path[32];
    if (aux_path_is_anonymous(mmap->path)) {
        snprintf(map_path, sizeof map_path, "/tmp/perf-%d.map", mmap->pid);
        wanted.kind = AUX_KIND_ANONYMOUS;
        wanted.map_path = map_path;
        wanted.name = is_named_after_map(mmap->path) ? map_path : NULL;
        region.file_offset = mmap->start;
    } else if (strncmp(mmap->path, "[vdso", 5) == 0) {
        region.file_offset = 0; /* It is a whole ELF file, whatever offset is recorded. */
        wanted.search.foreign |= !aux_machine_ran_this_kernel(machine);
    }
    const struct aux_build_id *id = aux_mapped_build_id(machine, system, mmap);
    if (id)
        wanted.build_id = *id;
    if (!id && is_compat_vdso(machine, mmap)) {
        wanted.name = "[vdso]";
        wanted.path = "[vdso32]";
    }
    region.binary = aux_catalog_binary(&machine->catalog, &wanted);
    return region.binary ? aux_catalog_region(&machine->catalog, region) : NULL;
}

/* A child inherits its parent's mapping of a dump. In a container, the pid is no process's. */
static bool owns_dump(const struct aux_system *system, const struct aux_thread *thread, int32_t pid)
{
    const struct aux_space *named = aux_table_get(&system->space_of_pid, (uint32_t)pid);
    return pid == thread->pid || !named || !named->has_jitdump;
}

bool aux_map_user(struct aux_machine *machine, struct aux_system *system,
                  const struct aux_thread *thread, uint64_t time,
                  const struct aux_mmap_record *mmap)
{
    const uint64_t size = AUX_MIN(mmap->size, UINT64_MAX - mmap->start), end = mmap->start + size;
    struct aux_catalog *catalog = &machine->catalog;
    struct aux_space *space = thread->space;
    if (!size)
        return true;
    /* A JIT's memory is reported again whenever it grows or its protection changes. */
    if (!aux_machine_touch(machine, space) ||
        (!aux_path_is_anonymous(mmap->path) &&
         !aux_space_unmap(space, AUX_GENERATED, catalog, time, mmap->start, end)))
        return false;

    int32_t pid;
    const bool announces_dump = mmap->executable && aux_jitdump_is_path(mmap->path, &pid);
    if (announces_dump && owns_dump(system, thread, pid)) {
        space->has_jitdump = true;
        if (!aux_jits_add(machine, system, thread, mmap->path))
            return false;
    }
    /* `perf inject --jit` puts a file's mode where the protection belongs. */
    const bool injected = aux_path_is_jitted(mmap->path);
    if (announces_dump || !(mmap->executable || injected))
        return aux_space_unmap(space, AUX_MAPPED, catalog, time, mmap->start, end);
    const struct aux_region *region = region_of(machine, system, mmap, size);
    return region && aux_space_map(space, injected ? AUX_GENERATED : AUX_MAPPED, catalog, time,
                                   mmap->start, region);
}
