#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

struct aux_error *aux_file_map_descriptor(int fd, const char *name, struct aux_bytes *bytes)
{
    *bytes = (struct aux_bytes){0};
    struct stat status;
    if (fstat(fd, &status))
        return aux_error_system(errno, "cannot read %s", name);
    if (status.st_size == 0)
        return NULL;
    const void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return aux_error_system(errno, "cannot map %s", name);
    *bytes = (struct aux_bytes){data, (size_t)status.st_size};
    return NULL;
}

static struct aux_error *open_file(const char *path, bool or_fifo, int *fd)
{
    struct stat status;
    if (stat(path, &status))
        return aux_error_system(errno, "cannot open %s", path);
    if (!S_ISREG(status.st_mode) && !(or_fifo && S_ISFIFO(status.st_mode)))
        return aux_error_create(AUX_ERROR_INPUT, "%s is %s", path,
                                S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (or_fifo ? 0 : O_NONBLOCK));
    return *fd < 0 ? aux_error_system(errno, "cannot open %s", path) : NULL;
}

struct aux_error *aux_file_open_input(const char *path, int *fd)
{
    return open_file(path, true, fd);
}

/* These pass for regular files, but opening one can act, and some map a device's registers. */
static bool is_kernel_interface(const char *path)
{
    struct statfs system;
    return !statfs(path, &system) &&
           (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
            system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

struct aux_error *aux_file_map(const char *path, struct aux_bytes *bytes)
{
    *bytes = (struct aux_bytes){0};
    if (is_kernel_interface(path))
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is not a regular file, but an interface of the kernel", path);
    int fd = -1;
    AUX_TRY(open_file(path, false, &fd));
    struct aux_error *error = aux_file_map_descriptor(fd, path, bytes);
    close(fd);
    return error;
}

static const char *temporary_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

struct aux_error *aux_file_temporary(int *fd)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/auxtrace-XXXXXX", temporary_folder());
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return aux_error_system(errno, "cannot create a temporary file in %s (TMPDIR moves it)",
                                temporary_folder());
    unlink(path);
    return NULL;
}

bool aux_write_all(int fd, const void *data, size_t size)
{
    struct pollfd room = {.fd = fd, .events = POLLOUT};
    for (size_t done = 0; done < size;) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EAGAIN || TEMP_FAILURE_RETRY(poll(&room, 1, -1)) < 0)
            return false;
    }
    return true;
}

struct aux_error *aux_file_write_temporary(int fd, struct aux_bytes bytes)
{
    if (aux_write_all(fd, bytes.data, bytes.size))
        return NULL;
    return aux_error_system(errno, "cannot write a temporary file in %s (TMPDIR moves it)",
                            temporary_folder());
}

static struct aux_error *copy_to_temporary(int source, const char *name, int copy)
{
    uint8_t buffer[1 << 16];
    for (ssize_t count; (count = read(source, buffer, sizeof buffer));) {
        if (count > 0)
            AUX_TRY(aux_file_write_temporary(copy, (struct aux_bytes){buffer, (size_t)count}));
        else if (errno != EINTR)
            return aux_error_system(errno, "cannot read %s", name);
    }
    return NULL;
}

/* A temporary file, not memory, holds the copy: a pipe can bring more than the machine has. */
static struct aux_error *map_copy(int source, const char *name, struct aux_bytes *bytes)
{
    int copy;
    AUX_TRY(aux_file_temporary(&copy));
    struct aux_error *error = copy_to_temporary(source, name, copy);
    if (!error)
        error = aux_file_map_descriptor(copy, name, bytes);
    close(copy);
    return error;
}

struct aux_error *aux_file_map_input(const char *path, struct aux_bytes *bytes)
{
    *bytes = (struct aux_bytes){0};
    if (strcmp(path, "-") == 0)
        return map_copy(STDIN_FILENO, "standard input", bytes);
    int fd = -1;
    AUX_TRY(aux_file_open_input(path, &fd));
    struct aux_error *error = lseek(fd, 0, SEEK_CUR) < 0 ? map_copy(fd, path, bytes)
                                                         : aux_file_map_descriptor(fd, path, bytes);
    close(fd);
    return error;
}

void *aux_memory_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct aux_error *aux_file_read(const char *path, struct aux_bytes *bytes)
{
    *bytes = (struct aux_bytes){0};
    int fd = -1;
    AUX_TRY(open_file(path, false, &fd));
    const int copy = memfd_create("auxtrace", MFD_CLOEXEC);
    struct aux_error *error = copy < 0 ? aux_error_system(errno, "cannot read %s", path)
                                       : copy_to_temporary(fd, path, copy);
    if (!error)
        error = aux_file_map_descriptor(copy, path, bytes);
    if (copy >= 0)
        close(copy);
    close(fd);
    return error;
}

void aux_file_unmap(struct aux_bytes bytes)
{
    if (bytes.size)
        munmap((void *)bytes.data, bytes.size);
}

struct aux_bytes aux_whole_pages(struct aux_bytes bytes)
{
    const size_t page = (size_t)getpagesize();
    const size_t head = -(uintptr_t)bytes.data % page;
    if (bytes.size < head + page)
        return (struct aux_bytes){0};
    return (struct aux_bytes){bytes.data + head, (bytes.size - head) / page * page};
}

void aux_file_drop_pages(struct aux_bytes part)
{
    const struct aux_bytes pages = aux_whole_pages(part);
    if (pages.size)
        madvise((void *)pages.data, pages.size, MADV_DONTNEED);
}
