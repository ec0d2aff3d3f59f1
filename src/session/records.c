#include "session/records.h"

enum {
    BATCH_RECORDS = 512,
    BATCH_WORDS = 16 << 10,
};

void aux_record_log_deinit(struct aux_record_log *log)
{
    aux_record_log_drop(log, log->records.count);
    free(log->records.items);
}

struct aux_error *aux_record_log_add(struct aux_record_log *log, const struct aux_record *record)
{
    AUX_TRY_ALLOC(AUX_RESERVE(&log->records, 1));
    log->time = AUX_MAX(log->time, record->origin.time);
    struct aux_kept_record kept = {log->time, record->bytes, !record->lasting};
    if (kept.copied) {
        uint8_t *copy = malloc(kept.bytes.size);
        AUX_TRY_ALLOC(copy);
        kept.bytes.data = memcpy(copy, kept.bytes.data, kept.bytes.size);
    }
    log->records.items[log->records.count++] = kept;
    return NULL;
}

void aux_record_log_drop(struct aux_record_log *log, size_t count)
{
    if (!count)
        return;
    struct aux_kept_record *records = log->records.items;
    for (size_t i = 0; i < count; i++)
        if (records[i].copied)
            free((void *)records[i].bytes.data);
    log->records.count -= count;
    memmove(records, records + count, log->records.count * sizeof *records);
}

/* A record that perf made up has no origin, but still names the thread that it is about. */
static struct aux_origin subject_of(const struct aux_record *record)
{
    struct aux_origin origin = record->origin;
    if (origin.tid != -1)
        return origin;
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        origin.pid = record->mmap.pid;
        origin.tid = record->mmap.tid;
    } else if (record->type == PERF_RECORD_COMM) {
        origin.pid = record->comm.pid;
        origin.tid = record->comm.tid;
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        origin.pid = record->task.pid;
        origin.tid = record->task.tid;
    }
    return origin;
}

static bool add_event(struct aux_batch *batch, const struct aux_kept_record *kept,
                      const struct aux_recording *recording, const struct aux_machine *machine)
{
    struct aux_record record;
    if (!aux_recording_reparse(recording, kept->bytes, &record))
        return true;
    const unsigned cpumode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    const bool guest =
        cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
    const struct aux_origin subject = subject_of(&record);
    const struct aux_stint stint = {.context =
                                        aux_machine_sample_context(machine, &subject, guest)};
    const struct aux_event event = {
        .type = AUX_EVENT_RECORD, .time = kept->time, .stint = (uint32_t)batch->stints.count};
    if (!AUX_PUSH(&batch->stints, stint) || !AUX_PUSH(&batch->events, event))
        return false;
    struct aux_annex *annex = aux_batch_annex(batch, &AUX_LAST(&batch->events));
    return annex && aux_batch_add_words(batch, &annex->payload, kept->bytes.data, kept->bytes.size);
}

struct aux_error *aux_record_log_read(const struct aux_record_log *log, size_t *next,
                                      const struct aux_recording *recording,
                                      const struct aux_machine *machine, struct aux_batch *batch)
{
    for (; *next < log->records.count && batch->events.count < BATCH_RECORDS &&
           batch->words.count < BATCH_WORDS;
         ++*next)
        AUX_TRY_ALLOC(add_event(batch, &log->records.items[*next], recording, machine));
    return NULL;
}

bool aux_event_record(const struct aux_recording *recording, const struct aux_batch *batch,
                      const struct aux_event *event, struct aux_record *record)
{
    struct aux_bytes bytes = aux_bytes_of(batch, aux_annex_of(batch, event)->payload);
    if (!bytes.data)
        return false;
    bytes.size = ((const struct perf_event_header *)bytes.data)->size;
    return aux_recording_reparse(recording, bytes, record);
}
