#include "record/kernel.h"

#include "record/event.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void explain_denial(const struct perf_event_attr *attr, int32_t tid, struct aux_text *text)
{
    const int level = (int)aux_read_number(10, 0, "/proc/sys/kernel/perf_event_paranoid");
    const int needed = attr->sample_type & PERF_SAMPLE_RAW ? -1
                       : tid < 0                           ? 0
                       : !attr->exclude_kernel             ? 1
                                                           : 2;
    if (level > needed && geteuid())
        aux_text_printf(text,
                        "kernel.perf_event_paranoid is %d and this needs %d; run `sysctl "
                        "kernel.perf_event_paranoid=%d`, or record as root%s",
                        level, needed, needed,
                        needed == 1 && level == 2 ? ", or add the modifier u to the event" : "");
    else
        aux_text_add(text, "the target is another user's, or a sandbox forbids perf_event_open; "
                           "record as root, and give a container CAP_PERFMON");
}

static const char *explain_invalid(const struct perf_event_attr *attr)
{
    if (aux_attr_action(attr))
        return "aux-action needs Linux 6.13, and a trace unit that can pause";
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return "a breakpoint must be aligned to its length, and x86 cannot watch reads alone";
    if (attr->build_id)
        return "recording needs Linux 5.12 or later";
    if (attr->aux_sample_size || attr->aux_output)
        return "this trace unit cannot serve the event; record without --aux-sample and aux-output";
    if (attr->freq)
        return "the PMU rejects its terms or modifiers, or its freq is above "
               "kernel.perf_event_max_sample_rate; try without them";
    return "the PMU rejects its terms or modifiers; try without them";
}

static const char *explain(const struct perf_event_attr *attr, int cause)
{
    switch (cause) {
    case ENOENT:
    case ENODEV:
        return "this machine has no PMU for it, as is usual in a virtual machine";
    case ENOSYS:
        return "this kernel lacks CONFIG_PERF_EVENTS, or a sandbox hides it";
    case EBUSY:
        return "another tracer holds the hardware; stop it first";
    case ENOSPC:
        return "the CPU has no breakpoint left; use fewer";
    case EMFILE:
        return "each thread needs a descriptor on each CPU; raise `ulimit -n`, or use --per-thread";
    case ESRCH:
        return "there is no such process or thread";
    case EINVAL:
    case EOPNOTSUPP:
    case E2BIG:
        return explain_invalid(attr);
    default:
        return strerror(cause);
    }
}

struct aux_error *aux_kernel_open(const struct perf_event_attr *attr, const char *name, int32_t tid,
                                  int32_t cpu, int group, int *descriptor)
{
    *descriptor = (int)syscall(SYS_perf_event_open, attr, tid, cpu, group, PERF_FLAG_FD_CLOEXEC);
    if (*descriptor >= 0)
        return NULL;
    const int cause = errno;
    struct aux_text text = {0};
    if (cause == EACCES || cause == EPERM)
        explain_denial(attr, tid, &text);
    else
        aux_text_add(&text, explain(attr, cause));
    struct aux_error *error = aux_error_create(AUX_ERROR_SYSTEM, "the kernel refuses %s: %s", name,
                                               aux_text_string(&text));
    aux_text_deinit(&text);
    if (error->code == AUX_ERROR_SYSTEM)
        error->errnum = cause;
    return error;
}

static struct aux_error *refuse_ring(uint64_t size, int cause)
{
    struct rlimit limit = {0};
    if (cause != EPERM || getrlimit(RLIMIT_MEMLOCK, &limit))
        return aux_error_create(AUX_ERROR_SYSTEM,
                                "the kernel cannot make a ring of %" PRIu64 " KB (%s); lower -m",
                                size / 1024, strerror(cause));
    return aux_error_create(AUX_ERROR_SYSTEM,
                            "a ring of %" PRIu64 " KB passes the mlock limit, which is %" PRIu64
                            " KB for each CPU (kernel.perf_event_mlock_kb) and %" PRIu64
                            " KB more (`ulimit -l`); raise either, or lower -m",
                            size / 1024,
                            aux_read_number(10, 0, "/proc/sys/kernel/perf_event_mlock_kb"),
                            (uint64_t)limit.rlim_cur / 1024);
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

struct aux_error *aux_kernel_attach(struct aux_ring *ring, int *owner, int descriptor,
                                    uint64_t data_size)
{
    if (ring->control)
        return ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, *owner)
                   ? aux_error_system(errno, "the kernel cannot let two events share a ring")
                   : NULL;
    void *base =
        mmap(NULL, page_size() + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (base == MAP_FAILED)
        return refuse_ring(data_size, errno);
    *owner = descriptor;
    ring->control = base;
    ring->data = (struct aux_bytes){(const uint8_t *)base + page_size(), data_size};
    return NULL;
}

/* The kernel overwrites a ring that is mapped read-only. */
struct aux_error *aux_kernel_map_trace(struct aux_ring *ring, int descriptor, uint64_t size,
                                       bool overwrite)
{
    ring->control->aux_offset = page_size() + ring->data.size;
    ring->control->aux_size = size;
    const void *base = mmap(NULL, size, overwrite ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED,
                            descriptor, (off_t)ring->control->aux_offset);
    if (base == MAP_FAILED)
        return refuse_ring(size, errno);
    ring->aux = (struct aux_bytes){base, size};
    return NULL;
}

void aux_kernel_unmap(struct aux_ring *ring)
{
    if (ring->aux.data)
        munmap((void *)ring->aux.data, ring->control->aux_size);
    if (ring->control)
        munmap(ring->control, page_size() + ring->data.size);
}

/* The page's `lock` is a sequence count, which is odd while the kernel writes. */
struct aux_timebase aux_kernel_timebase(const struct aux_ring *ring)
{
    const volatile struct perf_event_mmap_page *page = ring->control;
    for (;;) {
        const uint32_t sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
        const uint64_t zero = __atomic_load_n(&page->time_zero, __ATOMIC_ACQUIRE);
        const uint32_t mult = __atomic_load_n(&page->time_mult, __ATOMIC_ACQUIRE);
        const uint16_t shift = __atomic_load_n(&page->time_shift, __ATOMIC_ACQUIRE);
        const uint64_t cycles = __atomic_load_n(&page->time_cycles, __ATOMIC_ACQUIRE);
        const uint64_t mask = __atomic_load_n(&page->time_mask, __ATOMIC_ACQUIRE);
        const struct perf_event_mmap_page can = {
            .capabilities = __atomic_load_n(&page->capabilities, __ATOMIC_ACQUIRE)};
        if (sequence % 2 || page->lock != sequence)
            continue;
        if (!can.cap_user_time_zero)
            return (struct aux_timebase){0};
        return (struct aux_timebase){zero, mult, (uint8_t)shift, cycles,
                                     can.cap_user_time_short ? mask : 0};
    }
}

uint64_t aux_kernel_clock(void)
{
    uint64_t ticks = 0;
#if defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
    return ticks;
}
