#include "record/existing.h"

#include "base/cursor.h"
#include "data/writer.h"
#include "record/lookup.h"

#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    TRAILER_SIZE = 32 /* TID, TIME, CPU and IDENTIFIER. */
};

static void end_record(struct aux_text *records, size_t start)
{
    aux_put_zeros(records, TRAILER_SIZE);
    aux_put_record_end(records, start);
}

static int32_t status_number(int32_t tid, const char *key)
{
    struct aux_text status = {0};
    aux_read_file(&status, "/proc/%d/status", tid);
    const char *line = strstr(aux_text_string(&status), key);
    const int32_t number = line ? (int32_t)strtol(line + strlen(key), NULL, 10) : 0;
    aux_text_deinit(&status);
    return number;
}

int32_t aux_process_of(int32_t tid)
{
    return status_number(tid, "\nTgid:");
}

struct aux_error *aux_threads_of(int32_t pid, aux_id_list *tids)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/task", pid);
    return aux_id_list_scan(tids, folder);
}

/* Reads up to the next line of /proc/PID/maps that is code, and gives its path. NULL at the end. */
static const char *next_code(char **maps, struct aux_mmap2 *mmap)
{
    for (char *at; (at = strsep(maps, "\n")) && *at;) {
        mmap->start = strtoull(at, &at, 16);
        mmap->size = strtoull(at + 1, &at, 16) - mmap->start;
        if (strlen(at) < sizeof " rwxp " || at[3] != 'x')
            continue;
        mmap->protection =
            PROT_EXEC | (at[1] == 'r' ? PROT_READ : 0U) | (at[2] == 'w' ? PROT_WRITE : 0U);
        mmap->flags = at[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
        mmap->file_offset = strtoull(at + 5, &at, 16);
        mmap->major = (uint32_t)strtoul(at, &at, 16);
        mmap->minor = (uint32_t)strtoul(at + 1, &at, 16);
        mmap->inode = strtoull(at, &at, 10);
        at += strspn(at, " ");
        return *at ? at : "//anon";
    }
    return NULL;
}

static char *read_maps(struct aux_text *maps, int32_t pid)
{
    const bool whole = aux_read_file(maps, "/proc/%d/maps", pid);
    aux_text_string(maps);
    return whole && !maps->failed ? maps->items : NULL;
}

uint64_t aux_address_in(int32_t pid, const char *path, uint64_t file_offset)
{
    struct aux_text maps = {0};
    struct aux_mmap2 mmap;
    uint64_t address = 0;
    char *at = read_maps(&maps, pid);
    for (const char *name; !address && (name = next_code(&at, &mmap));)
        if (strcmp(name, path) == 0 && file_offset - mmap.file_offset < mmap.size)
            address = mmap.start + (file_offset - mmap.file_offset);
    aux_text_deinit(&maps);
    return address;
}

void aux_put_thread(struct aux_text *records, int32_t pid, int32_t tid)
{
    char name[AUX_LINE_SIZE];
    if (!aux_read_line(name, "/proc/%d/task/%d/comm", pid, tid))
        return;
    const size_t start = aux_put_record_start(records, PERF_RECORD_COMM, 0);
    aux_put_u32(records, (uint32_t)pid);
    aux_put_u32(records, (uint32_t)tid);
    aux_put_name(records, name);
    end_record(records, start);
}

static void put_maps(struct aux_text *records, int32_t pid)
{
    struct aux_text maps = {0};
    struct aux_mmap2 mmap = {{PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0}, .pid = pid, .tid = pid};
    char *at = read_maps(&maps, pid);
    for (const char *path; (path = next_code(&at, &mmap));) {
        const size_t start = records->count;
        aux_text_append(records, (const char *)&mmap, sizeof mmap);
        aux_put_name(records, path);
        end_record(records, start);
    }
    records->failed |= maps.failed;
    aux_text_deinit(&maps);
}

void aux_put_process(struct aux_text *records, int32_t pid)
{
    aux_id_list tids = {0};
    struct aux_error *error = aux_threads_of(pid, &tids);
    records->failed |= error != NULL;
    aux_error_destroy(error);
    AUX_EACH (tid, &tids)
        aux_put_thread(records, pid, *tid);
    free(tids.items);
    put_maps(records, pid);
}

static void put_kernel_map(struct aux_text *records, uint64_t address, uint64_t size,
                           uint64_t reference, const char *name)
{
    const size_t start = aux_put_record_start(records, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
    aux_put_u32(records, UINT32_MAX);
    aux_put_u32(records, 0);
    aux_put_u64(records, address);
    aux_put_u64(records, size);
    aux_put_u64(records, reference);
    aux_put_name(records, name);
    end_record(records, start);
}

static struct aux_error *note_bounds(void *self, const struct aux_kernel_symbol *symbol)
{
    uint64_t *bounds = self;
    if (strcmp(symbol->name, "_text") == 0)
        bounds[0] = symbol->address;
    else if (strcmp(symbol->name, "_etext") == 0)
        bounds[1] = symbol->address;
    return NULL;
}

/* A line of /proc/modules: name, size, users, dependants, state and address. */
static void put_module(struct aux_text *records, char *line)
{
    const char *address = strstr(line, " 0x");
    char name[128];
    snprintf(name, sizeof name, "[%s]", strsep(&line, " "));
    if (address)
        put_kernel_map(records, strtoull(address + 1, NULL, 16), strtoull(line, NULL, 10), 0, name);
}

void aux_put_kernel(struct aux_text *records)
{
    uint64_t bounds[2] = {0};
    aux_error_destroy(aux_kallsyms_read(aux_procfs(), note_bounds, bounds));
    if (!bounds[0] || bounds[1] <= bounds[0])
        return;
    put_kernel_map(records, bounds[0], bounds[1] - bounds[0], bounds[0], "[kernel.kallsyms]_text");
    struct aux_text modules = {0};
    aux_read_file(&modules, "%s/modules", aux_procfs());
    aux_text_string(&modules);
    for (char *at = modules.failed ? NULL : modules.items, *line; (line = strsep(&at, "\n"));)
        put_module(records, line);
    aux_text_deinit(&modules);
}

struct aux_build_id aux_kernel_build_id(void)
{
    struct aux_text notes = {0};
    aux_read_file(&notes, "%s/kernel/notes", aux_sysfs());
    struct aux_build_id id = {0};
    for (struct aux_cursor cursor = aux_cursor_over(aux_text_bytes(&notes));
         !id.size && !cursor.overrun && aux_cursor_left(&cursor);) {
        const uint64_t name_size = aux_cursor_u32(&cursor);
        const uint64_t size = aux_cursor_u32(&cursor);
        const uint32_t type = aux_cursor_u32(&cursor);
        const struct aux_bytes name = aux_cursor_take(&cursor, (name_size + 3) / 4 * 4);
        const struct aux_bytes contents = aux_cursor_take(&cursor, (size + 3) / 4 * 4);
        if (type == NT_GNU_BUILD_ID && name.size == 4 && memcmp(name.data, "GNU", 4) == 0)
            aux_build_id_set(&id, contents, size);
    }
    aux_text_deinit(&notes);
    return id;
}
