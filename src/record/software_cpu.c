#include "record/software_cpu.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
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

/* As after a ToPA STOP, tracing goes on only once the loss is reported and the reader has been. */
static bool has_room_or_drops(struct aux_cpu *cpu, size_t size)
{
    const struct perf_event_mmap_page *control = cpu->ring.control;
    if (cpu->stopped &&
        (cpu->loss_unreported || load_acquire(&control->aux_tail) != control->aux_head))
        return false;
    cpu->stopped = !aux_sink_fits(&cpu->sink, cpu->window, size);
    if (cpu->stopped) {
        cpu->loss_unreported = cpu->report_due = true;
        eventfd_write(cpu->setup->link->attention, 1);
    }
    return !cpu->stopped;
}

static bool await_room(struct aux_cpu *cpu, size_t size)
{
    while (!aux_sink_fits(&cpu->sink, cpu->window, size))
        if (!aux_link_await_recorder(cpu->setup->link))
            return false;
    return true;
}

static bool write_packets(void *self, struct aux_bytes packets)
{
    struct aux_cpu *cpu = self;
    struct aux_software_link *link = cpu->setup->link;
    aux_link_tell_time(link, cpu->encoder->time);
    if (!(cpu->setup->lossy ? has_room_or_drops : await_room)(cpu, packets.size))
        return false;
    bool wake = false;
    aux_sink_write(&cpu->sink, cpu->window, packets.data, packets.size, &wake);
    if (wake && !cpu->setup->snapshot) {
        cpu->report_due = true;
        eventfd_write(link->attention, 1);
    }
    return true;
}

struct aux_error *aux_cpu_init(struct aux_cpu *cpu, uint32_t index,
                               const struct aux_cpu_setup *setup)
{
    const uint64_t trace = AUX_SINK_PAGE + setup->data_size;
    const uint64_t tables = trace + setup->aux_size;
    const uint64_t size = tables + aux_sink_table_size(AUX_SINK_TOPA, setup->aux_size);
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return aux_error_system(errno, "cannot make rings of %" PRIu64 " bytes; lower -m", size);
    *cpu = (struct aux_cpu){
        .setup = setup,
        .window = {memory, size},
        .ring = {.control = (struct perf_event_mmap_page *)memory,
                 .data = {memory + AUX_SINK_PAGE, setup->data_size},
                 .aux = {memory + trace, setup->aux_size},
                 .queue = index,
                 .tid = -1,
                 .cpu = (int32_t)index},
        .encoder =
            aux_pt_encoder_create(&setup->controls, (struct aux_packet_output){write_packets, cpu}),
    };
    AUX_TRY_ALLOC(cpu->encoder);
    const struct aux_sink_setup sink = {.kind = AUX_SINK_TOPA,
                                        .snapshot = setup->snapshot,
                                        .size = setup->aux_size,
                                        .data = trace,
                                        .tables = tables,
                                        .head = offsetof(struct perf_event_mmap_page, aux_head),
                                        .tail = offsetof(struct perf_event_mmap_page, aux_tail)};
    return aux_sink_init(&cpu->sink, cpu->window, &sink);
}

void aux_cpu_deinit(struct aux_cpu *cpu)
{
    free(cpu->encoder);
    if (cpu->window.data)
        munmap(cpu->window.data, cpu->window.size);
}

static uint64_t put(const struct aux_cpu *cpu, uint64_t position, const void *data, size_t size)
{
    uint8_t *ring = cpu->window.data + AUX_SINK_PAGE;
    const size_t offset = position % cpu->ring.data.size;
    const size_t first = AUX_MIN(size, cpu->ring.data.size - offset);
    if (size) {
        memcpy(ring + offset, data, first);
        memcpy(ring, (const uint8_t *)data + first, size - first);
    }
    return position + size;
}

void aux_cpu_record(struct aux_cpu *cpu, uint32_t type, uint16_t misc, struct aux_bytes body,
                    const char *text, struct aux_stamp stamp)
{
    const struct sample_id id = {stamp.pid,       stamp.tid, stamp.time,
                                 cpu->ring.queue, 0,         aux_cpu_event_id(cpu)};
    const uint64_t zeros = 0;
    const size_t length = text ? strlen(text) : 0;
    const size_t padding = text ? sizeof zeros - length % sizeof zeros : 0;
    const struct perf_event_header header = {
        type, misc, (uint16_t)(sizeof header + body.size + length + padding + sizeof id)};

    struct perf_event_mmap_page *control = cpu->ring.control;
    struct aux_software_link *link = cpu->setup->link;
    uint64_t head = control->data_head;
    while (head + header.size - load_acquire(&control->data_tail) > cpu->ring.data.size)
        if (!aux_link_await_recorder(link))
            return;
    head = put(cpu, head, &header, sizeof header);
    head = put(cpu, head, body.data, body.size);
    head = put(cpu, head, text, length);
    head = put(cpu, head, &zeros, padding);
    head = put(cpu, head, &id, sizeof id);
    __atomic_store_n(&control->data_head, head, __ATOMIC_RELEASE);
    /* The recorder should see a file before the program can replace it. */
    if (type == PERF_RECORD_MMAP2 || head % (cpu->ring.data.size / 2) < header.size)
        eventfd_write(link->attention, 1);
}

void aux_cpu_report_trace(struct aux_cpu *cpu, struct aux_stamp stamp)
{
    const uint64_t head = aux_sink_head(&cpu->sink, cpu->window);
    if (cpu->setup->snapshot || (head == cpu->reported && !cpu->loss_unreported))
        return;
    const uint64_t body[] = {cpu->reported, head - cpu->reported,
                             cpu->loss_unreported ? PERF_AUX_FLAG_TRUNCATED : 0};
    aux_cpu_record(cpu, PERF_RECORD_AUX, 0, (struct aux_bytes){(const uint8_t *)body, sizeof body},
                   NULL, stamp);
    cpu->reported = head;
    cpu->report_due = cpu->loss_unreported = false;
}
