#include "export/record_line.h"

#include "data/parse.h"

#include <inttypes.h>
#include <sys/mman.h>

static void add_comm(const struct aux_record *record, struct aux_text *out)
{
    aux_text_add(out, record->comm.exec ? " exec: " : ": ");
    aux_text_escape(out, record->comm.name);
    aux_text_printf(out, ":%d/%d", record->comm.pid, record->comm.tid);
}

static void add_task(const struct aux_record *record, struct aux_text *out)
{
    const struct aux_task_record *task = &record->task;
    aux_text_printf(out, "(%d:%d):(%d:%d)", task->pid, task->tid, task->parent_pid,
                    task->parent_tid);
}

static void add_range(const struct aux_mmap_record *mmap, struct aux_text *out)
{
    aux_text_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap->pid, mmap->tid,
                    mmap->start, mmap->size, mmap->file_offset);
}

static void add_mmap(const struct aux_record *record, struct aux_text *out)
{
    add_range(&record->mmap, out);
    aux_text_add(out, record->mmap.executable ? "]: x " : "]: r ");
    aux_text_escape(out, record->mmap.path);
}

static void add_mmap2(const struct aux_record *record, struct aux_text *out)
{
    struct aux_cursor body = aux_record_body(record->bytes);
    aux_cursor_take(&body, 2 * sizeof(uint32_t) + 3 * sizeof(uint64_t));
    const uint32_t major = aux_cursor_u32(&body);
    const uint32_t minor = aux_cursor_u32(&body);
    const uint64_t inode = aux_cursor_u64(&body);
    const uint64_t generation = aux_cursor_u64(&body);
    const uint32_t protection = aux_cursor_u32(&body);
    const uint32_t flags = aux_cursor_u32(&body);

    add_range(&record->mmap, out);
    char id[AUX_BUILD_ID_TEXT];
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        aux_text_printf(out, " <%s>", aux_build_id_format(&record->mmap.build_id, id));
    else
        aux_text_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, major, minor, inode, generation);
    aux_text_printf(out, "]: %c%c%c%c ", protection & PROT_READ ? 'r' : '-',
                    protection & PROT_WRITE ? 'w' : '-', protection & PROT_EXEC ? 'x' : '-',
                    flags & MAP_SHARED ? 's' : 'p');
    aux_text_escape(out, record->mmap.path);
}

static void add_switch(const struct aux_record *record, struct aux_text *out)
{
    const struct aux_switch_record *change = &record->context_switch;
    const bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    const char *leaving = preempted ? "OUT preempt" : "OUT";
    aux_text_printf(out, " %-11s", change->out ? leaving : "IN");
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        aux_text_printf(out, "  %s pid/tid: %5d/%-5d", change->out ? "next" : "prev",
                        change->other_pid, change->other_tid);
}

static void add_namespaces(const struct aux_record *record, struct aux_text *out)
{
    static const char *const names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    struct aux_cursor body = aux_record_body(record->bytes);
    const int32_t pid = (int32_t)aux_cursor_u32(&body);
    const int32_t tid = (int32_t)aux_cursor_u32(&body);
    const uint64_t count = aux_cursor_u64(&body);
    aux_text_printf(out, " %d/%d - nr_namespaces: %" PRIu64 "\n\t\t[", pid, tid, count);
    for (unsigned i = 0; i < count; i++) {
        const uint64_t device = aux_cursor_u64(&body);
        const uint64_t inode = aux_cursor_u64(&body);
        if (body.overrun)
            break;
        if (i)
            aux_text_add(out, i % 4 ? ", " : ", \n\t\t ");
        aux_text_printf(out, "%u/%s: %" PRIu64 "/%#" PRIx64, i,
                        i < AUX_COUNT(names) ? names[i] : "UNKNOWN", device, inode);
    }
    aux_text_add(out, "]");
}

static void add_cgroup(const struct aux_record *record, struct aux_text *out)
{
    struct aux_cursor body = aux_record_body(record->bytes);
    aux_text_printf(out, " cgroup: %" PRIu64 " ", aux_cursor_u64(&body));
    aux_text_escape(out, aux_cursor_string(&body));
}

static void add_lost(const struct aux_record *record, struct aux_text *out)
{
    aux_text_printf(out, " lost %" PRIu64, record->lost);
}

static void add_ksymbol(const struct aux_record *record, struct aux_text *out)
{
    struct aux_cursor body = aux_record_body(record->bytes);
    aux_text_printf(out, " addr %" PRIx64, aux_cursor_u64(&body));
    aux_text_printf(out, " len %u", aux_cursor_u32(&body));
    aux_text_printf(out, " type %u", aux_cursor_u16(&body));
    aux_text_printf(out, " flags 0x%x name ", aux_cursor_u16(&body));
    aux_text_escape(out, aux_cursor_string(&body));
}

static void add_bpf_event(const struct aux_record *record, struct aux_text *out)
{
    struct aux_cursor body = aux_record_body(record->bytes);
    aux_text_printf(out, " type %u", aux_cursor_u16(&body));
    aux_text_printf(out, ", flags %u", aux_cursor_u16(&body));
    aux_text_printf(out, ", id %u", aux_cursor_u32(&body));
}

static void add_code(const char *age, struct aux_bytes code, struct aux_text *out)
{
    for (size_t i = 0; i < code.size; i++) {
        if (i % 16 == 0)
            aux_text_printf(out, "\n            %s bytes:", age);
        aux_text_printf(out, " %02x", code.data[i]);
    }
}

static void add_text_poke(const struct aux_record *record, struct aux_text *out)
{
    struct aux_cursor body = aux_record_body(record->bytes);
    const uint64_t address = aux_cursor_u64(&body);
    const uint16_t old_size = aux_cursor_u16(&body);
    const uint16_t new_size = aux_cursor_u16(&body);
    aux_text_printf(out, " %" PRIx64 "  old len %u new len %u", address, old_size, new_size);
    add_code("Old", aux_cursor_take(&body, old_size), out);
    add_code("New", aux_cursor_take(&body, new_size), out);
}

static const struct {
    unsigned shown_by;
    void (*add)(const struct aux_record *record, struct aux_text *out);
} kinds[] = {
    [PERF_RECORD_COMM] = {AUX_SHOW_TASK, add_comm},
    [PERF_RECORD_FORK] = {AUX_SHOW_TASK, add_task},
    [PERF_RECORD_EXIT] = {AUX_SHOW_TASK, add_task},
    [PERF_RECORD_MMAP] = {AUX_SHOW_MMAP, add_mmap},
    [PERF_RECORD_MMAP2] = {AUX_SHOW_MMAP, add_mmap2},
    [PERF_RECORD_SWITCH] = {AUX_SHOW_SWITCH, add_switch},
    [PERF_RECORD_SWITCH_CPU_WIDE] = {AUX_SHOW_SWITCH, add_switch},
    [PERF_RECORD_NAMESPACES] = {AUX_SHOW_NAMESPACE, add_namespaces},
    [PERF_RECORD_CGROUP] = {AUX_SHOW_CGROUP, add_cgroup},
    [PERF_RECORD_LOST] = {AUX_SHOW_LOST, add_lost},
    [PERF_RECORD_KSYMBOL] = {AUX_SHOW_BPF | AUX_SHOW_TEXT_POKE, add_ksymbol},
    [PERF_RECORD_BPF_EVENT] = {AUX_SHOW_BPF, add_bpf_event},
    [PERF_RECORD_TEXT_POKE] = {AUX_SHOW_TEXT_POKE, add_text_poke},
    [AUX_RECORD_FINISHED_ROUND] = {AUX_SHOW_ROUND, NULL},
};

unsigned aux_record_shown_by(uint32_t type)
{
    return type < AUX_COUNT(kinds) ? kinds[type].shown_by : 0;
}

void aux_record_line(const struct aux_record *record, struct aux_text *out)
{
    const char *name = aux_record_name(record->type);
    aux_text_printf(out, "PERF_RECORD_%s", name ? name : "UNKNOWN");
    if (record->type < AUX_COUNT(kinds) && kinds[record->type].add)
        kinds[record->type].add(record, out);
    aux_text_add(out, "\n");
}
