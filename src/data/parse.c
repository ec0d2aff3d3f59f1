#include "data/parse.h"

#include "data/origin.h"
#include "data/sample.h"

#include <sys/mman.h>

static int32_t read_id(struct aux_cursor *body)
{
    return (int32_t)aux_cursor_u32(body);
}

/* The fields that MMAP2 adds. False if its build id is too long. */
static bool parse_mmap2(struct aux_cursor *body, uint16_t misc, struct aux_mmap_record *mmap)
{
    /* These 24 bytes hold either a build id or a device and an inode. */
    const uint8_t id_size = aux_cursor_u8(body);
    aux_cursor_take(body, 3);
    const struct aux_bytes id = aux_cursor_take(body, AUX_BUILD_ID_MAX);
    const uint32_t protection = aux_cursor_u32(body);
    aux_cursor_u32(body); /* MAP_* */
    /* perf gives no protection to the kernel's maps. */
    if (protection)
        mmap->executable = protection & PROT_EXEC;
    return !(misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || body->overrun ||
           aux_build_id_set(&mmap->build_id, id, id_size);
}

static const char *parse_mmap(struct aux_cursor *body, struct aux_record *record)
{
    struct aux_mmap_record *mmap = &record->mmap;
    mmap->pid = read_id(body);
    mmap->tid = read_id(body);
    mmap->start = aux_cursor_u64(body);
    mmap->size = aux_cursor_u64(body);
    mmap->file_offset = aux_cursor_u64(body);
    mmap->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    mmap->kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    mmap->guest = aux_misc_is_guest(record->misc);
    if (record->type == PERF_RECORD_MMAP2 && !parse_mmap2(body, record->misc, mmap))
        return "its build id is too long";
    mmap->path = aux_cursor_string(body);
    return NULL;
}

static void parse_comm(struct aux_cursor *body, struct aux_record *record)
{
    record->comm.pid = read_id(body);
    record->comm.tid = read_id(body);
    record->comm.name = aux_cursor_string(body);
    record->comm.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void parse_task(struct aux_cursor *body, struct aux_record *record)
{
    record->task.pid = read_id(body);
    record->task.parent_pid = read_id(body);
    record->task.tid = read_id(body);
    record->task.parent_tid = read_id(body);
    aux_cursor_u64(body); /* The time, which the trailer gives too. */
    record->task.synthesized =
        record->type == PERF_RECORD_FORK && (record->misc & PERF_RECORD_MISC_FORK_EXEC);
}

static void parse_itrace_start(struct aux_cursor *body, struct aux_task_record *task)
{
    task->pid = read_id(body);
    task->tid = read_id(body);
    task->parent_pid = task->parent_tid = -1;
}

static void parse_switch(struct aux_cursor *body, struct aux_record *record)
{
    const bool cpu_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    record->context_switch.out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    record->context_switch.other_pid = cpu_wide ? read_id(body) : -1;
    record->context_switch.other_tid = cpu_wide ? read_id(body) : -1;
}

static void parse_span(struct aux_cursor *body, struct aux_span_record *span)
{
    span->offset = aux_cursor_u64(body);
    span->size = aux_cursor_u64(body);
    span->flags = aux_cursor_u64(body);
}

static void parse_info(struct aux_cursor *body, struct aux_info_record *info)
{
    info->type = aux_cursor_u32(body);
    aux_cursor_u32(body); /* Reserved. */
    info->details = aux_cursor_take(body, aux_cursor_left(body));
}

static void parse_buffer(struct aux_cursor *body, struct aux_bytes trace,
                         struct aux_buffer_record *buffer)
{
    buffer->trace = trace;
    buffer->cut = aux_cursor_u64(body) > trace.size;
    buffer->offset = aux_cursor_u64(body);
    buffer->reference = aux_cursor_u64(body);
    buffer->queue = aux_cursor_u32(body);
    buffer->tid = read_id(body);
    buffer->cpu = read_id(body);
}

static const char *parse_fields(struct aux_cursor *body, struct aux_bytes payload,
                                struct aux_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return parse_mmap(body, record);
    case PERF_RECORD_COMM:
        parse_comm(body, record);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        parse_task(body, record);
        break;
    case PERF_RECORD_ITRACE_START:
        parse_itrace_start(body, &record->task);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        parse_switch(body, record);
        break;
    case PERF_RECORD_AUX:
        parse_span(body, &record->span);
        break;
    case PERF_RECORD_AUX_OUTPUT_HW_ID:
        record->hardware_id = aux_cursor_u64(body);
        break;
    case PERF_RECORD_LOST:
        aux_cursor_u64(body); /* The event's id. */
        record->lost = aux_cursor_u64(body);
        break;
    case AUX_RECORD_AUXTRACE_INFO:
        parse_info(body, &record->info);
        break;
    case AUX_RECORD_AUXTRACE:
        parse_buffer(body, payload, &record->buffer);
        break;
    case AUX_RECORD_HEADER_TRACING_DATA:
        record->tracing_data = payload;
        break;
    default:
        break;
    }
    return NULL;
}

/* The trailer of a KSYMBOL, BPF_EVENT or TEXT_POKE, whose fields are for others to read. */
static struct aux_bytes find_trailer(const struct aux_recording *recording, uint32_t type,
                                     struct aux_bytes body)
{
    struct aux_cursor cursor = aux_cursor_over(body);
    aux_cursor_u64(&cursor);
    if (type == PERF_RECORD_TEXT_POKE) {
        const size_t old_size = aux_cursor_u16(&cursor);
        aux_cursor_take(&cursor, old_size + aux_cursor_u16(&cursor));
    } else {
        aux_cursor_u64(&cursor);
    }
    if (type == PERF_RECORD_KSYMBOL)
        aux_cursor_string(&cursor);
    aux_cursor_take(&cursor, aux_whole_words(cursor.position) - cursor.position);
    const struct aux_bytes rest = aux_cursor_take(&cursor, aux_cursor_left(&cursor));
    return cursor.overrun ? body : aux_drop_stale_bytes(recording, rest);
}

const char *aux_record_parse(const struct aux_recording *recording, const struct aux_frame *frame,
                             uint64_t file_offset, struct aux_record *record)
{
    *record = (struct aux_record){
        .type = frame->type,
        .misc = frame->misc,
        .file_offset = file_offset,
        .bytes = frame->record,
        .origin = aux_unknown_origin(),
    };
    struct aux_cursor body = aux_record_body(frame->record);
    const char *fault = parse_fields(&body, frame->payload, record);
    if (fault)
        return fault;
    const struct aux_bytes rest = aux_cursor_take(&body, aux_cursor_left(&body));
    if (body.overrun)
        return "it is too short for its fields";

    if (record->type == PERF_RECORD_SAMPLE) {
        if (!aux_sample_origin(recording, rest, record))
            return "it is too short for its event's fields";
    } else if (aux_may_end_in_stale_bytes(record->type)) {
        aux_trailer_origin(recording, find_trailer(recording, record->type, rest), record);
    } else if (record->type < AUX_RECORD_HEADER_ATTR) {
        aux_trailer_origin(recording, rest, record);
    }
    return NULL;
}

bool aux_recording_reparse(const struct aux_recording *recording, struct aux_bytes bytes,
                           struct aux_record *record)
{
    struct aux_frame frame;
    return !aux_frame_read(bytes, false, &frame) && frame.record_whole &&
           !aux_record_parse(recording, &frame, 0, record);
}

static const char *moved(const char *string, const uint8_t *from, const uint8_t *to)
{
    return (const char *)to + (string - (const char *)from);
}

void aux_record_move(struct aux_record *record, const uint8_t *copy)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        record->mmap.path = moved(record->mmap.path, record->bytes.data, copy);
    else if (record->type == PERF_RECORD_COMM)
        record->comm.name = moved(record->comm.name, record->bytes.data, copy);
    else if (record->type == PERF_RECORD_SAMPLE && record->aux.data)
        record->aux.data = copy + (record->aux.data - record->bytes.data);
    record->bytes.data = copy;
}
