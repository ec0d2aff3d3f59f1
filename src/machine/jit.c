#include "machine/jit.h"

#include "machine/jitdump.h"
#include "machine/system.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

struct aux_jit {
    struct aux_system *system;
    struct aux_space *space; /* NULL once it is closed. */
    struct aux_binary *binary;
    struct aux_jitdump_header header;
    struct aux_cursor records;
    uint64_t due; /* Its next record is not before this time. */
    struct aux_table region_of_index;
};

void aux_jits_deinit(struct aux_machine *machine)
{
    AUX_EACH (jit, &machine->jits)
        aux_table_deinit(&(*jit)->region_of_index);
    free(machine->jits.items);
}

/* Reads on from `start`. A dump that is not there has no records, and the catalog says why. */
static bool open_dump(struct aux_machine *machine, struct aux_jit *jit, const char *path,
                      uint64_t start, uint64_t size)
{
    struct aux_wanted_file wanted = aux_system_wants(jit->system, AUX_KIND_JITDUMP, path);
    wanted.start = start;
    wanted.size = size;
    jit->binary = aux_catalog_binary(&machine->catalog, &wanted);
    const struct aux_binary_file *file = jit->binary ? aux_binary_file(jit->binary) : NULL;
    if (!file)
        return false;
    jit->records = aux_cursor_over(file->bytes);
    if (aux_jitdump_header(file->bytes, &jit->header))
        aux_cursor_take(&jit->records, AUX_MAX(start, jit->header.size));
    machine->jits_due = jit->due = 0;
    return true;
}

bool aux_jits_add(struct aux_machine *machine, struct aux_system *system,
                  const struct aux_thread *thread, const char *path)
{
    AUX_EACH (jit, &machine->jits)
        if ((*jit)->space == thread->space && strcmp(aux_binary_path((*jit)->binary), path) == 0)
            return true;
    if (!aux_quota_take(&machine->catalog.quotas, AUX_QUOTA_JITDUMPS, 1))
        return false;
    struct aux_jit *jit = aux_arena_alloc(&machine->arena, sizeof *jit);
    if (!jit)
        return false;
    jit->system = system;
    jit->space = thread->space;
    return open_dump(machine, jit, path, 0, 0) && AUX_PUSH(&machine->jits, jit);
}

void aux_jits_close(struct aux_machine *machine, const struct aux_space *space)
{
    AUX_EACH (jit, &machine->jits)
        if ((*jit)->space == space)
            (*jit)->space = NULL;
}

/* A JIT may announce its dump before it has flushed even the header. */
static bool refresh(struct aux_machine *machine, struct aux_jit *jit)
{
    const struct aux_binary_file *file = aux_binary_file(jit->binary);
    struct stat status;
    if (stat(file->path ? file->path : aux_binary_path(jit->binary), &status) ||
        (uint64_t)status.st_size <= file->bytes.size)
        return true;
    return open_dump(machine, jit, aux_binary_path(jit->binary), jit->records.position,
                     (uint64_t)status.st_size);
}

bool aux_jits_refresh(struct aux_machine *machine)
{
    if (!machine->jits.count || !machine->recording->streaming)
        return true;
    AUX_EACH (jit, &machine->jits)
        if ((*jit)->space && !refresh(machine, *jit))
            return false;
    return true;
}

/* A function has the name of the file that `perf inject --jit` would write for it. */
static const struct aux_region *load(struct aux_machine *machine, struct aux_jit *jit,
                                     const struct aux_jit_record *record)
{
    const char *path = aux_binary_path(jit->binary);
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s/jitted-%d-%" PRIu64 ".so", (int)(strrchr(path, '/') - path),
             path, record->pid, record->index);
    if (!aux_quota_take(&machine->catalog.quotas, AUX_QUOTA_JIT_NAMES, strlen(name)))
        return NULL;
    const struct aux_region wanted = {jit->binary, record->code_position, record->size,
                                      .name = aux_arena_strdup(&machine->arena, name)};
    const struct aux_region *region =
        wanted.name ? aux_catalog_region(&machine->catalog, wanted) : NULL;
    return region && aux_table_put(&jit->region_of_index, record->index, (void *)region) ? region
                                                                                         : NULL;
}

static bool replay(struct aux_machine *machine, struct aux_jit *jit,
                   const struct aux_jit_record *record, uint64_t time)
{
    const struct aux_region *region = record->type == AUX_JIT_LOAD
                                          ? load(machine, jit, record)
                                          : aux_table_get(&jit->region_of_index, record->index);
    if (!region)
        return record->type == AUX_JIT_MOVE;
    if (region->size > UINT64_MAX - record->address)
        return true;
    /* A forked child may go on writing to its parent's dump, under its own pid. */
    struct aux_space *child = record->pid != jit->header.pid
                                  ? aux_table_get(&jit->system->space_of_pid, (uint32_t)record->pid)
                                  : NULL;
    struct aux_space *space = child ? child : jit->space;
    return aux_machine_touch(machine, space) &&
           aux_space_map(space, AUX_GENERATED, &machine->catalog, time, record->address, region);
}

static uint64_t time_of(const struct aux_machine *machine, const struct aux_jit *jit,
                        const struct aux_jit_record *record)
{
    const struct aux_timebase *timebase = &machine->recording->timebase;
    return jit->header.arch_clock && timebase->mult ? aux_ticks_to_time(timebase, record->timestamp)
                                                    : record->timestamp;
}

static bool advance(struct aux_machine *machine, struct aux_jit *jit, uint64_t until)
{
    struct aux_jit_record record;
    jit->due = UINT64_MAX;
    for (struct aux_cursor ahead = jit->records;
         aux_jitdump_next(&ahead, jit->header.swapped, &record); jit->records = ahead) {
        if (!record.size)
            continue;
        const uint64_t time = time_of(machine, jit, &record);
        if (time > until) {
            jit->due = time;
            break;
        }
        if (!replay(machine, jit, &record, time))
            return false;
    }
    return true;
}

bool aux_jits_advance(struct aux_machine *machine, uint64_t time)
{
    if (time < machine->jits_due)
        return true;
    machine->jits_due = UINT64_MAX;
    AUX_EACH (each, &machine->jits) {
        struct aux_jit *jit = *each;
        if (!jit->space)
            continue;
        if (jit->due <= time && !advance(machine, jit, time))
            return false;
        machine->jits_due = AUX_MIN(machine->jits_due, jit->due);
    }
    return true;
}
