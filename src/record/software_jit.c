#include "record/software_jit.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAGIC = 0x4a695444,
    VERSION = 1,
    TIMES_ARE_TICKS = 1, /* JITDUMP_FLAGS_ARCH_TIMESTAMP */
    CODE_LOAD = 0,
};

struct header {
    uint32_t magic, version, size, machine, padding;
    int32_t pid;
    uint64_t time, flags;
};

struct code_load {
    uint32_t type, size;
    uint64_t time;
    int32_t pid, tid;
    uint64_t virtual_address, code_address, code_size, index;
};

static void close_file(struct aux_jit_writer *writer)
{
    if (writer->path)
        close(writer->file);
    writer->path = NULL;
}

void aux_jit_writer_deinit(struct aux_jit_writer *writer)
{
    close_file(writer);
    aux_text_deinit(&writer->record);
    aux_table_deinit(&writer->paths);
    aux_arena_deinit(&writer->arena);
}

/* The program may have put something else there, which must not be followed or waited on. */
static struct aux_error *open_file(struct aux_jit_writer *writer, const char *path, int flags)
{
    close_file(writer);
    writer->file =
        open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0600);
    if (writer->file < 0)
        return aux_error_system(errno, "cannot save generated code in %s", path);
    writer->path = path;
    return NULL;
}

/* A disk may fill and then empty again, and half a record would hide all that follow it. */
static struct aux_error *append(struct aux_jit_writer *writer, const void *data, size_t size)
{
    const off_t end = lseek(writer->file, 0, SEEK_END);
    if (end >= 0 && aux_write_all(writer->file, data, size))
        return NULL;
    const int cause = errno;
    (void)!ftruncate(writer->file, end);
    return aux_error_system(cause, "cannot save generated code in %s", writer->path);
}

static struct aux_error *create_file(struct aux_jit_writer *writer, struct aux_stamp stamp)
{
    const size_t size = strlen(writer->folder) + sizeof "/jit--2147483648.dump";
    char *path = aux_arena_alloc(&writer->arena, size);
    AUX_TRY_ALLOC(path);
    snprintf(path, size, "%s/jit-%d.dump", writer->folder, stamp.pid);
    unlink(path);
    AUX_TRY(open_file(writer, path, O_CREAT | O_EXCL));
    const struct header header = {MAGIC, VERSION,   sizeof header, writer->machine,
                                  0,     stamp.pid, stamp.time,    TIMES_ARE_TICKS};
    AUX_TRY(append(writer, &header, sizeof header));
    AUX_TRY_ALLOC(aux_table_put(&writer->paths, (uint32_t)stamp.pid, path));
    return NULL;
}

struct aux_error *aux_jit_writer_save(struct aux_jit_writer *writer, struct aux_stamp stamp,
                                      uint64_t address, struct aux_bytes code, const char **created)
{
    *created = NULL;
    const char *path = aux_table_get(&writer->paths, (uint32_t)stamp.pid);
    if (!path) {
        AUX_TRY(create_file(writer, stamp));
        *created = writer->path;
    } else if (path != writer->path) {
        AUX_TRY(open_file(writer, path, 0));
    }

    char name[32];
    const size_t name_size = (size_t)snprintf(name, sizeof name, "jit_%" PRIx64, address) + 1;
    const struct code_load load = {.type = CODE_LOAD,
                                   .size = (uint32_t)(sizeof load + name_size + code.size),
                                   .time = stamp.time,
                                   .pid = stamp.pid,
                                   .tid = stamp.tid,
                                   .virtual_address = address,
                                   .code_address = address,
                                   .code_size = code.size,
                                   .index = writer->loads++};
    struct aux_text *record = &writer->record;
    record->count = 0;
    aux_text_append(record, (const char *)&load, sizeof load);
    aux_text_append(record, name, name_size);
    aux_text_append(record, (const char *)code.data, code.size);
    AUX_TRY_ALLOC(!record->failed);
    return append(writer, record->items, record->count);
}
