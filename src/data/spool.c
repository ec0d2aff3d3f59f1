#include "data/spool.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Linux allows 65,530 mappings, which at this size hold a terabyte that is not released. */
    WINDOW_SIZE = 16 << 20,
    WORD = 8,
};

/* Counts the words that start in a part, so perf's padding at its end need not be released. */
static size_t words_in(struct aux_bytes part)
{
    const uintptr_t start = (uintptr_t)part.data + WORD - 1;
    return (start + part.size) / WORD - start / WORD;
}

void aux_spool_init(struct aux_spool *spool)
{
    *spool = (struct aux_spool){.descriptor = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void aux_spool_deinit(struct aux_spool *spool)
{
    AUX_EACH (window, &spool->windows)
        aux_file_unmap(window->map);
    free(spool->windows.items);
    if (spool->descriptor >= 0)
        close(spool->descriptor);
}

struct aux_error *aux_spool_begin(struct aux_spool *spool, uint64_t most)
{
    if (spool->descriptor < 0)
        AUX_TRY(aux_file_temporary(&spool->descriptor));
    /* Windows start at multiples of their size, and a payload lies in one. */
    spool->end += -spool->end % WORD;
    const uint64_t room = -spool->end % WINDOW_SIZE;
    spool->start = spool->end += most > room ? room : 0;
    if (lseek(spool->descriptor, (off_t)spool->start, SEEK_SET) < 0)
        return aux_error_system(errno, "cannot extend a temporary file");
    return NULL;
}

struct aux_error *aux_spool_write(struct aux_spool *spool, struct aux_bytes piece)
{
    spool->end += piece.size;
    return aux_file_write_temporary(spool->descriptor, piece);
}

/* Gives the payload that has just been written its place in the newest window, or in a new one. */
static struct aux_error *place(struct aux_spool *spool, struct aux_bytes *payload)
{
    if (!spool->windows.count ||
        spool->start >= AUX_LAST(&spool->windows).offset + AUX_LAST(&spool->windows).map.size) {
        AUX_TRY_ALLOC(AUX_RESERVE(&spool->windows, 1));
        const uint64_t offset = spool->start - spool->start % WINDOW_SIZE;
        const size_t size = spool->end + -spool->end % WINDOW_SIZE - offset;
        const void *map = mmap(NULL, size, PROT_READ, MAP_SHARED, spool->descriptor, (off_t)offset);
        if (map == MAP_FAILED)
            return aux_error_system(errno, "cannot map a temporary file");
        spool->windows.items[spool->windows.count++] =
            (struct aux_spool_window){.map = {map, size}, .offset = offset};
    }
    struct aux_spool_window *window = &AUX_LAST(&spool->windows);
    payload->data = window->map.data + (spool->start - window->offset);
    window->live += words_in(*payload);
    return NULL;
}

struct aux_error *aux_spool_end(struct aux_spool *spool, struct aux_bytes *payload)
{
    *payload = (struct aux_bytes){(const uint8_t *)"", spool->end - spool->start};
    if (!payload->size)
        return NULL;
    pthread_mutex_lock(&spool->lock);
    struct aux_error *error = place(spool, payload);
    pthread_mutex_unlock(&spool->lock);
    return error;
}

/* Where the file system cannot do this, the space comes back when the file is closed. */
static void punch(const struct aux_spool *spool, const struct aux_spool_window *window,
                  struct aux_bytes part)
{
    const struct aux_bytes pages = aux_whole_pages(part);
    if (!pages.size)
        return;
    aux_file_drop_pages(pages);
    fallocate(spool->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              (off_t)window->offset + (pages.data - window->map.data), (off_t)pages.size);
}

void aux_spool_release(struct aux_spool *spool, struct aux_bytes part)
{
    pthread_mutex_lock(&spool->lock);
    size_t kept = 0;
    AUX_EACH (window, &spool->windows) {
        if (aux_bytes_hold(window->map, part.data)) {
            window->live -= words_in(part);
            punch(spool, window, part);
        }
        if (window->live || window == &AUX_LAST(&spool->windows)) {
            spool->windows.items[kept++] = *window;
        } else { /* This takes the pages that neighbours shared too. */
            punch(spool, window, window->map);
            aux_file_unmap(window->map);
        }
    }
    spool->windows.count = kept;
    pthread_mutex_unlock(&spool->lock);
}

void aux_spool_evict(struct aux_spool *spool, struct aux_bytes part)
{
    pthread_mutex_lock(&spool->lock);
    AUX_EACH (window, &spool->windows)
        if (aux_bytes_hold(window->map, part.data)) {
            const size_t room = (size_t)(window->map.data + window->map.size - part.data);
            aux_file_drop_pages((struct aux_bytes){part.data, AUX_MIN(part.size, room)});
        }
    pthread_mutex_unlock(&spool->lock);
}
