/*
 * Preloaded into perf or auxtrace, this stands in for the driver of a trace unit. An event of a
 * type from FAKE_TYPE up opens as a dummy, and an AUX ring is plain memory. If FAKE_TRACE names a
 * file, the first ring holds its bytes, as if the hardware had written them.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FAKE_TYPE = 100,
    DESCRIPTORS = 1024,
};

static bool is_event[DESCRIPTORS];
static struct perf_event_mmap_page *last_control;
static bool filled;

static long open_event(long (*real)(long, ...), const struct perf_event_attr *given,
                       const long *rest)
{
    union {
        struct perf_event_attr attr;
        char newer[256];
    } copy = {0};
    memcpy(&copy, given, given->size ? given->size : PERF_ATTR_SIZE_VER0);
    if (copy.attr.type >= FAKE_TYPE) {
        copy.attr.type = PERF_TYPE_SOFTWARE;
        copy.attr.config = PERF_COUNT_SW_DUMMY;
    }
    memset(&copy.attr.aux_sample_size, 0, sizeof(uint64_t)); /* And aux_action. */
    const long descriptor = real(SYS_perf_event_open, &copy, rest[0], rest[1], rest[2], rest[3]);
    if (descriptor >= 0 && descriptor < DESCRIPTORS)
        is_event[descriptor] = true;
    return descriptor;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
long syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_perf_event_open)
        return open_event(real, first, rest);
    return real(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}

int ioctl(int descriptor, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    void *argument = va_arg(list, void *);
    va_end(list);
    if (request == PERF_EVENT_IOC_SET_FILTER)
        return 0;
    return (int)syscall(SYS_ioctl, (long)descriptor, request, argument);
}

/* The head of an overwritten ring wraps, as that of Intel PT does. */
static void fill(uint8_t *ring, size_t size, bool overwrites)
{
    const char *path = getenv("FAKE_TRACE");
    FILE *trace = path && !filled ? fopen(path, "re") : NULL;
    if (!trace)
        return;
    filled = true;
    uint64_t head = 0;
    for (int byte; (byte = getc(trace)) != EOF;)
        ring[head++ % size] = (uint8_t)byte;
    last_control->aux_head = overwrites ? head % size : head;
    fclose(trace);
}

static void *map(void *address, size_t size, int protection, int flags, int descriptor, off_t at)
{
    void *(*real)(void *, size_t, int, int, int, off_t) = dlsym(RTLD_NEXT, "mmap");
    const bool event =
        descriptor >= 0 && descriptor < DESCRIPTORS && is_event[descriptor] && flags == MAP_SHARED;
    if (event && at) {
        void *ring = real(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        fill(ring, size, !(protection & PROT_WRITE));
        return ring;
    }
    void *base = real(address, size, protection, flags, descriptor, at);
    if (event)
        last_control = base;
    return base;
}

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t at)
{
    return map(address, size, protection, flags, descriptor, at);
}

void *mmap64(void *address, size_t size, int protection, int flags, int descriptor, off64_t at)
{
    return map(address, size, protection, flags, descriptor, at);
}

/* perf sets up Intel's trace units only if the CPU id that it formats is Intel's. */
static int format_as_intel(char *text, size_t size, const char *format, va_list list)
{
    static const char intel[] = "GenuineIntel";
    int (*real)(char *, size_t, const char *, va_list) = dlsym(RTLD_NEXT, "vsnprintf");
    const int length = real(text, size, format, list);
    if (size > sizeof intel && strncmp(format, "%s,%u,%u,%u", 11) == 0)
        memcpy(text, intel, sizeof intel - 1);
    return length;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming) */
int __vsnprintf_chk(char *text, size_t size, int flag, size_t room, const char *format,
                    va_list list)
{
    (void)flag;
    (void)room;
    return format_as_intel(text, size, format, list);
}

int vsnprintf(char *text, size_t size, const char *format, va_list list)
{
    return format_as_intel(text, size, format, list);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
