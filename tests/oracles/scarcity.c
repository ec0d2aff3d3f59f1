/*
 * A library to preload, which refuses memory and threads. It numbers the requests from 0.
 *
 *   SCARCITY_FIRST, SCARCITY_LAST   the requests to refuse
 *   SCARCITY_CUT, SCARCITY_SIZE     a file to cut to that size then, in place of refusing
 *   SCARCITY_LOG                    a file that gets a line for each request: its function, and its
 *                                   callers, innermost first, as FILE+OFFSET
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* glibc's own allocator, which dlsym() cannot give, since it allocates. */
void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

#define NEXT(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

enum {
    OWN_FRAMES = 2,
    MOST_FRAMES = 24,
};

static bool counting;
static long first, last;
static int log_file = -1;
static atomic_long requests;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : -1;
}

__attribute__((constructor)) static void start(void)
{
    first = number_in("SCARCITY_FIRST");
    last = number_in("SCARCITY_LAST");
    const char *log = getenv("SCARCITY_LOG");
    if (log)
        log_file = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    /* The first call loads a library. With or without a log, later requests must be the same. */
    void *frame;
    backtrace(&frame, 1);
    counting = true;
}

/* Inlined, so that the count of our own frames does not depend on the optimiser. */
__attribute__((always_inline)) static inline void log_request(const char *function)
{
    void *frames[MOST_FRAMES];
    char line[MOST_FRAMES * 64];
    int length = sprintf(line, "%s", function);
    for (int i = OWN_FRAMES, count = backtrace(frames, MOST_FRAMES); i < count; i++) {
        struct dl_find_object object;
        if (_dl_find_object(frames[i], &object) == 0)
            length += sprintf(line + length, " %.32s+%tx", basename(object.dlfo_link_map->l_name),
                              (char *)frames[i] - (char *)object.dlfo_map_start);
    }
    line[length++] = '\n';
    if (write(log_file, line, (size_t)length) != length)
        abort();
}

__attribute__((noinline)) static bool refuses(const char *function)
{
    if (!counting)
        return false;
    if (log_file >= 0)
        log_request(function);
    const long number = requests++;
    if (number < first || number > last)
        return false;
    const char *victim = getenv("SCARCITY_CUT");
    if (victim) {
        if (truncate(victim, number_in("SCARCITY_SIZE")))
            abort();
        return false;
    }
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return refuses(__func__) ? NULL : real_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return refuses(__func__) ? NULL : real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return refuses(__func__) ? NULL : real_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return refuses(__func__) ? NULL : real_memalign(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    *memptr = refuses(__func__) ? NULL : real_memalign(alignment, size);
    return *memptr ? 0 : ENOMEM;
}

/* A mapping of a file needs address space too. */
void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    return refuses(__func__) ? MAP_FAILED : NEXT(mmap)(addr, len, prot, flags, fd, offset);
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
    return refuses(__func__) ? MAP_FAILED : NEXT(mmap64)(addr, len, prot, flags, fd, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg)
{
    return refuses(__func__) ? EAGAIN : NEXT(pthread_create)(thread, attr, start_routine, arg);
}
