#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct aux_error *map_descriptor(int fd, const char *path, struct aux_bytes *bytes)
{
    struct stat status;
    if (fstat(fd, &status))
        return aux_error_system(errno, "cannot read %s", path);
    if (status.st_size == 0)
        return NULL;
    const void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return aux_error_system(errno, "cannot map %s", path);
    *bytes = (struct aux_bytes){data, (size_t)status.st_size};
    return NULL;
}

struct aux_error *aux_file_map(const char *path, struct aux_bytes *bytes)
{
    *bytes = (struct aux_bytes){0};
    struct stat status;
    if (stat(path, &status))
        return aux_error_system(errno, "cannot open %s", path);
    if (!S_ISREG(status.st_mode))
        return aux_error_create(AUX_ERROR_INPUT, "%s is %s", path,
                                S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return aux_error_system(errno, "cannot open %s", path);
    struct aux_error *error = map_descriptor(fd, path, bytes);
    close(fd);
    return error;
}

/* A temporary file, not memory, holds the copy: a pipe can bring more than the machine has. */
static struct aux_error *map_copy(FILE *source, const char *name, struct aux_bytes *bytes)
{
    FILE *copy = tmpfile();
    if (!copy)
        return aux_error_system(errno, "cannot create a temporary file for %s", name);
    char buffer[1 << 16];
    size_t size;
    do
        size = fread(buffer, 1, sizeof buffer, source);
    while (size && fwrite(buffer, 1, size, copy) == size);

    struct aux_error *error = ferror(source) || ferror(copy) || fflush(copy)
                                  ? aux_error_system(errno, "cannot copy %s", name)
                                  : map_descriptor(fileno(copy), name, bytes);
    fclose(copy);
    return error;
}

struct aux_error *aux_file_map_input(const char *path, struct aux_bytes *bytes)
{
    *bytes = (struct aux_bytes){0};
    if (strcmp(path, "-") == 0)
        return map_copy(stdin, "standard input", bytes);
    struct stat status;
    if (stat(path, &status) || !S_ISFIFO(status.st_mode))
        return aux_file_map(path, bytes);
    FILE *fifo = fopen(path, "rbe");
    if (!fifo)
        return aux_error_system(errno, "cannot open %s", path);
    struct aux_error *error = map_copy(fifo, path, bytes);
    fclose(fifo);
    return error;
}

void aux_file_unmap(struct aux_bytes bytes)
{
    if (bytes.size)
        munmap((void *)bytes.data, bytes.size);
}

void aux_file_drop_pages(struct aux_bytes part)
{
    const size_t page = (size_t)getpagesize();
    const size_t head = -(uintptr_t)part.data % page;
    if (part.size >= head + page)
        madvise((void *)(part.data + head), (part.size - head) / page * page, MADV_DONTNEED);
}
