#include "machine/kcore.h"

#include "base/file.h"
#include "machine/elf.h"
#include "machine/path.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HEADERS_SIZE = 64 << 10,
    /* /proc/kcore has segments of terabytes, and an old perf's kernel mapping runs to the end. */
    MAX_PART = 256 << 20,
    LEAST_CHARGE = 64 << 10, /* What a part counts as, so that the limit bounds their number too. */
};

/* Stops early at the end of the file, and is empty on failure. */
static struct aux_bytes read_range(int fd, uint64_t offset, size_t size)
{
    uint8_t *data = offset <= INT64_MAX - MAX_PART ? aux_memory_map(size) : NULL;
    if (!data)
        return (struct aux_bytes){0};
    size_t done = 0;
    for (ssize_t got; done < size; done += (size_t)got)
        if ((got = pread(fd, data + done, size - done, (off_t)(offset + done))) <= 0)
            break;
    if (!done || mremap(data, size, done, 0) == MAP_FAILED) {
        aux_file_unmap((struct aux_bytes){data, size});
        return (struct aux_bytes){0};
    }
    return (struct aux_bytes){data, done};
}

static bool read_segments(struct aux_kcore *kcore, int fd)
{
    const struct aux_bytes headers = read_range(fd, 0, HEADERS_SIZE);
    struct aux_elf elf;
    bool listed = aux_elf_init(&elf, headers);
    if (listed) {
        listed = aux_elf_segments(&elf, 0, &kcore->segments);
        aux_elf_deinit(&elf);
    }
    aux_file_unmap(headers);
    return listed && kcore->segments.count;
}

bool aux_kcore_open(struct aux_kcore *kcore, const char *path)
{
    const int fd = aux_is_stored_file(path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    kcore->fd = fd;
    kcore->path = read_segments(kcore, fd) ? strdup(path) : NULL;
    if (!kcore->path) {
        kcore->segments.count = 0;
        close(fd);
        return false;
    }
    aux_error_destroy(aux_file_map_descriptor(fd, path, &kcore->file));
    return true;
}

void aux_kcore_deinit(struct aux_kcore *kcore)
{
    if (kcore->path)
        close(kcore->fd);
    AUX_EACH (part, &kcore->parts)
        if (!part->borrowed && !kcore->file.size)
            aux_file_unmap(part->bytes);
    aux_file_unmap(kcore->file);
    free(kcore->parts.items);
    free(kcore->segments.items);
    free(kcore->path);
}

/* The longest of the parts that hold `address`. */
static struct aux_kernel_memory known_part(const struct aux_kcore *kcore, uint64_t address)
{
    struct aux_kernel_memory best = {0};
    AUX_EACH (part, &kcore->parts)
        if (address - part->address < part->bytes.size &&
            part->address + part->bytes.size > best.address + best.bytes.size)
            best = *part;
    return best;
}

static struct aux_bytes read_part(const struct aux_kcore *kcore, uint64_t offset, size_t size)
{
    if (!kcore->file.size)
        return read_range(kcore->fd, offset, size);
    return offset < kcore->file.size ? (struct aux_bytes){kcore->file.data + offset,
                                                          AUX_MIN(size, kcore->file.size - offset)}
                                     : (struct aux_bytes){0};
}

struct aux_kernel_memory aux_kcore_read(struct aux_kcore *kcore, uint64_t address, uint64_t size)
{
    const struct aux_kernel_memory known = known_part(kcore, address);
    AUX_EACH (segment, &kcore->segments) {
        const uint64_t skipped = address - segment->address;
        if (skipped >= segment->size)
            continue;
        size = AUX_MIN(AUX_MIN(size, segment->size - skipped), MAX_PART);
        if (known.bytes.size && known.bytes.size - (address - known.address) >= size)
            break;
        kcore->past_limit |= kcore->size_read + size > (uint64_t)AUX_MOST_KCORE_GIB << 30;
        if (kcore->past_limit || !AUX_RESERVE(&kcore->parts, 1))
            break;
        const struct aux_kernel_memory part = {
            address, read_part(kcore, segment->file_offset + skipped, size), false};
        kcore->size_read += part.bytes.size ? AUX_MAX(part.bytes.size, LEAST_CHARGE) : 0;
        if (part.bytes.size)
            kcore->parts.items[kcore->parts.count++] = part;
        return part;
    }
    return known;
}
