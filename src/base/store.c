#include "base/store.h"

#include "base/file.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_IN_MEMORY = 96 << 20
};

static struct aux_error *map_file(struct aux_store *store, size_t size)
{
    AUX_TRY(aux_file_temporary(&store->descriptor));
    store->is_file = true;
    const void *map = ftruncate(store->descriptor, (off_t)size)
                          ? MAP_FAILED
                          : mmap(NULL, size, PROT_READ, MAP_SHARED, store->descriptor, 0);
    if (map == MAP_FAILED)
        return aux_error_system(errno, "cannot map a temporary file of %zu bytes", size);
    store->bytes = (struct aux_bytes){map, size};
    return NULL;
}

struct aux_error *aux_store_init(struct aux_store *store, size_t size)
{
    *store = (struct aux_store){0};
    if (!size)
        return NULL;
    if (size > MAX_IN_MEMORY)
        return map_file(store, size);
    void *memory = aux_memory_map(size);
    AUX_TRY_ALLOC(memory);
    /* A fault for each small page would cost more than filling it. */
    madvise(memory, size, MADV_HUGEPAGE);
    store->bytes = (struct aux_bytes){memory, size};
    return NULL;
}

void aux_store_deinit(struct aux_store *store)
{
    aux_file_unmap(store->bytes);
    if (store->is_file)
        close(store->descriptor);
}

/* A full disk is an error here, where through the mapping it would be a signal. */
struct aux_error *aux_store_write(const struct aux_store *store, size_t offset,
                                  struct aux_bytes bytes)
{
    if (!store->is_file && bytes.size)
        memcpy((uint8_t *)store->bytes.data + offset, bytes.data, bytes.size);
    for (size_t done = 0; store->is_file && done < bytes.size;) {
        const ssize_t count = TEMP_FAILURE_RETRY(pwrite(store->descriptor, bytes.data + done,
                                                        bytes.size - done, (off_t)(offset + done)));
        if (count < 0)
            return aux_error_system(errno, "cannot write a temporary file (TMPDIR moves it)");
        done += (size_t)count;
    }
    return NULL;
}

void aux_store_release(const struct aux_store *store, struct aux_bytes part)
{
    if (store->is_file && aux_bytes_hold(store->bytes, part.data))
        aux_file_drop_pages(part);
}
