#include "base/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Takes over the descriptor. */
static struct aux_watch watch_own(int descriptor)
{
    struct stat status;
    if (descriptor < 0)
        return (struct aux_watch){0};
    if (!fstat(descriptor, &status) && S_ISREG(status.st_mode) && status.st_size)
        return (struct aux_watch){descriptor, (uint64_t)status.st_size};
    close(descriptor);
    return (struct aux_watch){0};
}

struct aux_watch aux_watch_path(const char *path)
{
    return watch_own(open(path, O_PATH | O_CLOEXEC));
}

struct aux_watch aux_watch_descriptor(int descriptor)
{
    return watch_own(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
}

void aux_watch_deinit(struct aux_watch *watch)
{
    if (watch->size)
        close(watch->descriptor);
}

bool aux_watch_has_shrunk(const struct aux_watch *watch)
{
    struct stat status;
    return watch->size && !fstat(watch->descriptor, &status) &&
           (uint64_t)status.st_size < watch->size;
}

/* From Linux 5.14 on, this advice fails with EFAULT where a read would raise SIGBUS. */
bool aux_has_lost_pages(struct aux_bytes mapped)
{
    if (!mapped.size)
        return false;
    const uint8_t *last = mapped.data + mapped.size - 1;
    const uint8_t *page = last - (uintptr_t)last % (size_t)getpagesize();
    return madvise((void *)page, 1, MADV_POPULATE_READ) && errno == EFAULT;
}
