#include "machine/maps.h"

#include "machine/jit.h"
#include "machine/jitdump.h"
#include "machine/path.h"
#include "machine/system.h"

#include <stdio.h>

/* The first entry for a file, or else NULL and the key that it would have. */
static const struct aux_named_build_id *find_named(const struct aux_machine *machine, int32_t owner,
                                                   const char *path, uint64_t *key)
{
    const struct aux_named_build_id *named;
    for (*key = aux_hash_file(path, owner, &(struct aux_build_id){0});
         (named = aux_table_get(&machine->build_id_of_path, *key)); ++*key)
        if (named->owner == owner && strcmp(named->path, path) == 0)
            break;
    return named;
}

/* The list moves as a pipe adds to it, so the table has copies. */
bool aux_index_build_ids(struct aux_machine *machine)
{
    const struct aux_features *features = &machine->recording->features;
    for (; machine->build_ids_seen < features->build_ids.count; machine->build_ids_seen++) {
        const struct aux_named_build_id *named =
            &features->build_ids.items[machine->build_ids_seen];
        uint64_t key;
        if (find_named(machine, named->owner, named->path, &key))
            continue;
        void *copy = aux_arena_alloc(&machine->arena, sizeof *named);
        if (!copy ||
            !aux_table_put(&machine->build_id_of_path, key, memcpy(copy, named, sizeof *named)))
            return false;
    }
    return true;
}

const struct aux_build_id *aux_mapped_build_id(const struct aux_machine *machine,
                                               const struct aux_system *system,
                                               const struct aux_mmap_record *mmap)
{
    if (mmap->build_id.size)
        return &mmap->build_id;
    const struct aux_named_build_id *named =
        find_named(machine, system->owner, mmap->path, &(uint64_t){0});
    return named ? &named->id : NULL;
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
