#include "record/software_rings.h"

#include "base/compiler.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

/* What `sample_id_all` adds to a record, for our `sample_type`. */
struct sample_id {
    int32_t pid, tid;
    uint64_t time;
    uint32_t cpu, reserved;
    uint64_t identifier;
};

static uint64_t load_acquire(const __u64 *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static struct aux_error *init_sink(struct aux_rings *rings, enum aux_sink_kind kind)
{
    const struct aux_rings_setup *setup = rings->setup;
    const uint64_t trace = AUX_SINK_PAGE + setup->data_size;
    /* An ETR's own head lies in the part of the control page that the reader ignores. */
    const uint64_t head = kind == AUX_SINK_TOPA ? offsetof(struct perf_event_mmap_page, aux_head)
                                                : sizeof(struct perf_event_mmap_page);
    const struct aux_sink_setup sink = {.kind = kind,
                                        .snapshot = setup->snapshot,
                                        .size = setup->aux_size,
                                        .data = trace,
                                        .tables = trace + setup->aux_size,
                                        .head = head,
                                        .tail = offsetof(struct perf_event_mmap_page, aux_tail)};
    return aux_shared_sink_init(&rings->sink, rings->window, &sink);
}

struct aux_error *aux_rings_init(struct aux_rings *rings, uint32_t cpu, enum aux_rings_kind kind,
                                 const struct aux_rings_setup *setup)
{
    const enum aux_sink_kind sink = kind == AUX_RINGS_ETR ? AUX_SINK_ETR_SG : AUX_SINK_TOPA;
    const uint64_t aux_size = kind == AUX_RINGS_NO_TRACE ? 0 : setup->aux_size;
    const uint64_t trace = AUX_SINK_PAGE + setup->data_size;
    const uint64_t size = trace + aux_size + aux_sink_table_size(sink, aux_size);
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return aux_error_system(errno, "cannot make rings of %" PRIu64 " bytes; lower -m", size);
    *rings = (struct aux_rings){
        .setup = setup,
        .window = {memory, size},
        .ring = {.control = (struct perf_event_mmap_page *)memory,
                 .data = {memory + AUX_SINK_PAGE, setup->data_size},
                 .aux = {memory + trace, aux_size},
                 .queue = cpu,
                 .tid = -1,
                 .cpu = (int32_t)cpu},
    };
    return aux_size ? init_sink(rings, sink) : NULL;
}

void aux_rings_deinit(struct aux_rings *rings)
{
    if (rings->window.data)
        munmap(rings->window.data, rings->window.size);
}

static uint64_t put(const struct aux_rings *rings, uint64_t position, const void *data, size_t size)
{
    uint8_t *ring = rings->window.data + AUX_SINK_PAGE;
    const size_t offset = position % rings->ring.data.size;
    const size_t first = AUX_MIN(size, rings->ring.data.size - offset);
    if (size) {
        memcpy(ring + offset, data, first);
        memcpy(ring, (const uint8_t *)data + first, size - first);
    }
    return position + size;
}

void aux_rings_record(struct aux_rings *rings, uint32_t type, uint16_t misc, struct aux_bytes body,
                      const char *text, struct aux_stamp stamp)
{
    const struct sample_id id = {stamp.pid,         stamp.tid, stamp.time,
                                 rings->ring.queue, 0,         aux_rings_event_id(rings)};
    const uint64_t zeros = 0;
    const size_t length = text ? strlen(text) : 0;
    const size_t padding = text ? sizeof zeros - length % sizeof zeros : 0;
    const struct perf_event_header header = {
        type, misc, (uint16_t)(sizeof header + body.size + length + padding + sizeof id)};

    struct perf_event_mmap_page *control = rings->ring.control;
    struct aux_software_link *link = rings->setup->link;
    uint64_t head = control->data_head;
    while (head + header.size - load_acquire(&control->data_tail) > rings->ring.data.size)
        if (!aux_link_await_recorder(link))
            return;
    head = put(rings, head, &header, sizeof header);
    head = put(rings, head, body.data, body.size);
    head = put(rings, head, text, length);
    head = put(rings, head, &zeros, padding);
    head = put(rings, head, &id, sizeof id);
    __atomic_store_n(&control->data_head, head, __ATOMIC_RELEASE);
    /* The recorder should see a file before the program can replace it. */
    if (type == PERF_RECORD_MMAP2 || head % (rings->ring.data.size / 2) < header.size)
        eventfd_write(link->attention, 1);
}

static bool fits(struct aux_rings *rings, size_t size)
{
    struct aux_sink *sink = aux_shared_sink_lock(&rings->sink, rings->window);
    const bool result = aux_sink_fits(sink, rings->window, size);
    aux_shared_sink_unlock(&rings->sink);
    return result;
}

/* As after a ToPA STOP, tracing goes on only once the loss is reported and the reader has been. */
static bool has_room_or_drops(struct aux_rings *rings, size_t size)
{
    if (rings->stopped &&
        (rings->loss_unreported || load_acquire(&rings->ring.control->aux_tail) != rings->head))
        return false;
    rings->stopped = !fits(rings, size);
    if (rings->stopped) {
        rings->loss_unreported = rings->report_due = true;
        eventfd_write(rings->setup->link->attention, 1);
    }
    return !rings->stopped;
}

bool aux_rings_admit(struct aux_rings *rings, size_t size)
{
    if (rings->setup->lossy)
        return has_room_or_drops(rings, size);
    while (!fits(rings, size))
        if (!aux_link_await_recorder(rings->setup->link))
            return false;
    return true;
}

bool aux_rings_write(struct aux_rings *rings, struct aux_bytes trace)
{
    bool wake = false;
    struct aux_sink *sink = aux_shared_sink_lock(&rings->sink, rings->window);
    rings->head += aux_sink_write(sink, rings->window, trace.data, trace.size, &wake);
    aux_shared_sink_unlock(&rings->sink);
    return wake;
}

/* The record of a snapshot gives where its trace ends, as the start may have been overwritten. */
void aux_rings_report(struct aux_rings *rings, struct aux_stamp stamp)
{
    const bool snapshot = rings->setup->snapshot;
    const uint64_t size = AUX_MIN(rings->head - rings->reported, rings->ring.aux.size);
    const uint64_t body[] = {snapshot ? rings->head : rings->reported, size,
                             (snapshot ? PERF_AUX_FLAG_OVERWRITE : 0U) |
                                 (rings->loss_unreported ? PERF_AUX_FLAG_TRUNCATED : 0U)};
    aux_rings_record(rings, PERF_RECORD_AUX, 0,
                     (struct aux_bytes){(const uint8_t *)body, sizeof body}, NULL, stamp);
    __atomic_store_n(&rings->ring.control->aux_head, rings->head, __ATOMIC_RELEASE);
    rings->reported = rings->head;
    rings->report_due = rings->loss_unreported = false;
}
