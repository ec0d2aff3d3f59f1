#include "record/software_jit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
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
    if (writer->file)
        fclose(writer->file);
    writer->file = NULL;
}

void aux_jit_writer_deinit(struct aux_jit_writer *writer)
{
    close_file(writer);
    aux_table_deinit(&writer->paths);
    aux_arena_deinit(&writer->arena);
}

static struct aux_error *open_file(struct aux_jit_writer *writer, const char *path, int flags)
{
    close_file(writer);
    writer->path = path;
    const int file = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC | flags, 0600);
    if (file < 0)
        return aux_error_system(errno, "cannot save generated code in %s", path);
    writer->file = fdopen(file, "a");
    if (writer->file)
        return NULL;
    close(file);
    return aux_error_memory();
}

static struct aux_error *create_file(struct aux_jit_writer *writer, struct aux_stamp stamp)
{
    const size_t size = strlen(writer->folder) + sizeof "/jit--2147483648.dump";
    char *path = aux_arena_alloc(&writer->arena, size);
    AUX_TRY_ALLOC(path);
    snprintf(path, size, "%s/jit-%d.dump", writer->folder, stamp.pid);
    unlink(path);
    AUX_TRY(open_file(writer, path, O_CREAT | O_EXCL));
    AUX_TRY_ALLOC(aux_table_put(&writer->paths, (uint32_t)stamp.pid, path));
    const struct header header = {MAGIC, VERSION,   sizeof header, writer->machine,
                                  0,     stamp.pid, stamp.time,    TIMES_ARE_TICKS};
    fwrite(&header, sizeof header, 1, writer->file);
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
    } else if (path != writer->path || !writer->file) {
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
    fwrite(&load, sizeof load, 1, writer->file);
    fwrite(name, name_size, 1, writer->file);
    fwrite(code.data, 1, code.size, writer->file);
    if (fflush(writer->file) != 0 || ferror(writer->file))
        return aux_error_system(errno, "cannot save generated code in %s", writer->path);
    return NULL;
}
