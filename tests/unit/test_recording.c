#include "perf_builder.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#define ASSERT_CONTAINS(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                           \
    } while (0)

enum {
    /* What perf asks of Intel PT and its sideband. */
    USUAL = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
            PERF_SAMPLE_IDENTIFIER,
    ATTR_SIZE = 128,
    BUFFER_HEADER_SIZE = 48,
    FEATURE_COUNT = 13, /* That put_features() writes. */
};

static const struct event usual_events[] = {{USUAL, 1, false}, {USUAL, 2, false}};

/* Records and files */

static struct file begin_usual_file(void)
{
    return begin_file(usual_events, 2, ATTR_SIZE);
}

static struct file begin_usual_pipe(void)
{
    struct file file = begin_pipe();
    put_attr_record(&file, usual_events[0], ATTR_SIZE);
    put_attr_record(&file, usual_events[1], ATTR_SIZE);
    return file;
}

/* Ends a record of thread 10/11 on CPU 3, from event 2. */
static size_t end_at(struct file *file, int64_t time)
{
    PUT32(file, 10, 11);
    PUT64(file, time, 3, 2);
    return end_record(file);
}

static size_t put_comm(struct file *file, const char *name, int64_t time)
{
    begin_record(file, PERF_RECORD_COMM, 0);
    PUT32(file, 10, 11);
    put_string(file, name);
    return end_at(file, time);
}

static size_t put_mmap(struct file *file, uint16_t misc, const char *path)
{
    begin_record(file, PERF_RECORD_MMAP, misc);
    PUT32(file, 20, 21);
    PUT64(file, 0x1000, 0x2000, 0x3000);
    put_string(file, path);
    return end_at(file, 5);
}

static size_t put_mmap2(struct file *file, uint16_t misc, int64_t id_size, int64_t protection)
{
    begin_record(file, PERF_RECORD_MMAP2, misc);
    PUT32(file, 20, 21);
    PUT64(file, 0x1000, 0x2000, 0x3000);
    PUT32(file, id_size, 0x04030201, 0x08070605, 0, 0, 0, protection, MAP_PRIVATE);
    put_string(file, "/lib/b");
    return end_at(file, 5);
}

static size_t put_empty(struct file *file, uint32_t type)
{
    begin_record(file, type, 0);
    return end_record(file);
}

static size_t put_buffer(struct file *file, size_t size)
{
    begin_record(file, AUX_RECORD_AUXTRACE, 0);
    PUT64(file, (int64_t)size, 64, 99);
    PUT32(file, 1, -1, 3, 0);
    end_record(file);
    put_fill(file, 0xaa, size);
    return file->record;
}

static size_t put_time_conversion(struct file *file, int64_t shift, int64_t mult)
{
    begin_record(file, AUX_RECORD_TIME_CONV, 0);
    PUT64(file, shift, mult, -7);
    return end_record(file);
}

static void put_build_id(struct file *file, uint16_t misc, int64_t size, const char *path)
{
    begin_record(file, AUX_RECORD_HEADER_BUILD_ID, misc);
    PUT32(file, -1);
    put_fill(file, 0xab, AUX_BUILD_ID_MAX);
    PUT32(file, size);
    put_string(file, path);
    end_record(file);
}

static void put_build_ids(struct file *file)
{
    put_build_id(file, PERF_RECORD_MISC_USER, 0, "/bin/old");
    put_build_id(file, PERF_RECORD_MISC_GUEST_KERNEL, 0, "[guest.kernel.kallsyms]");
    put_build_id(file, PERF_RECORD_MISC_USER | 1 << 15, 8, "/bin/new");
}

static void put_string_feature(struct file *file, unsigned feature, const char *string)
{
    begin_feature(file, feature);
    put_sized_string(file, string);
    end_feature(file);
}

static void put_index(struct file *file, const size_t *buffers, size_t count, bool counted)
{
    begin_feature(file, AUX_FEATURE_AUXTRACE);
    if (counted)
        PUT64(file, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        PUT64(file, (int64_t)buffers[i], BUFFER_HEADER_SIZE);
    end_feature(file);
}

static void put_features(struct file *file, const size_t *buffers, size_t buffer_count)
{
    if (file->table_entry)
        begin_feature(file, AUX_FEATURE_BUILD_ID);
    put_build_ids(file);
    if (file->table_entry)
        end_feature(file);
    put_string_feature(file, AUX_FEATURE_HOSTNAME, "host");
    put_string_feature(file, AUX_FEATURE_OSRELEASE, "6.1.0");
    put_string_feature(file, AUX_FEATURE_VERSION, "6.12");
    put_string_feature(file, AUX_FEATURE_ARCH, "x86_64");
    begin_feature(file, AUX_FEATURE_NRCPUS);
    PUT32(file, 8, 6);
    end_feature(file);
    put_string_feature(file, AUX_FEATURE_CPUDESC, "A CPU");
    put_string_feature(file, AUX_FEATURE_CPUID, "GenuineIntel,6,85,4");
    begin_feature(file, AUX_FEATURE_CMDLINE);
    PUT32(file, 2);
    put_sized_string(file, "perf");
    put_sized_string(file, "record");
    end_feature(file);
    begin_feature(file, AUX_FEATURE_EVENT_DESC);
    PUT32(file, 2, ATTR_SIZE);
    for (size_t i = 0; i < 2; i++) {
        put_attr(file, usual_events[i], ATTR_SIZE);
        PUT32(file, 1);
        put_sized_string(file, i ? "dummy:u" : "intel_pt//u");
        PUT64(file, usual_events[i].id);
    }
    end_feature(file);
    put_index(file, buffers, buffer_count, true);
    begin_feature(file, AUX_FEATURE_SAMPLE_TIME);
    PUT64(file, 100, 200);
    end_feature(file);
    put_string_feature(file, 200, "from a later perf");
}

/* Feeds `plain` to the stream, and spreads what comes out over records of `step` bytes of it. */
static void put_compressed(struct file *file, ZSTD_CStream *stream, uint32_t type,
                           struct aux_bytes plain, size_t step)
{
    ZSTD_inBuffer input = {plain.data, plain.size, 0};
    for (size_t left = 1; left;) {
        uint8_t packed[1000];
        ZSTD_outBuffer output = {packed, step, 0};
        left = ZSTD_compressStream2(stream, &output, &input, ZSTD_e_flush);
        assert_false(ZSTD_isError(left));
        begin_record(file, type, 0);
        if (type == AUX_RECORD_COMPRESSED2)
            PUT64(file, (int64_t)output.pos);
        put(file, packed, output.pos);
        if (type == AUX_RECORD_COMPRESSED2)
            put_fill(file, 0, -output.pos % 8);
        end_record(file);
    }
}

/* Compresses and frees `plain`, flushing after every `chunk` bytes, wherever they end. */
static void put_stream(struct file *file, struct file *plain, uint32_t type, size_t chunk)
{
    ZSTD_CStream *stream = ZSTD_createCStream();
    for (size_t at = 0; at < plain->count; at += chunk) {
        const struct aux_bytes part = {plain->items + at, AUX_MIN(chunk, plain->count - at)};
        put_compressed(file, stream, type, part, 1000);
    }
    ZSTD_freeCStream(stream);
    free(plain->items);
}

/* Reading, into a line of text for each record */

struct outcome {
    struct aux_recording *recording;
    struct aux_error *error;
    uint8_t *copy; /* Of exactly the file's size, so that ASan sees a read past its end. */
    struct aux_text lines, names, warnings;
    AUX_VEC(struct aux_record) records; /* Their pointers may dangle. */
};

static void describe_fields(struct aux_text *text, const struct aux_record *record)
{
    char id[AUX_BUILD_ID_TEXT];
    const struct aux_mmap_record *map = &record->mmap;
    const struct aux_task_record *task = &record->task;
    const struct aux_buffer_record *buffer = &record->buffer;
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        aux_text_printf(text, " %d/%d %" PRIx64 "+%" PRIx64 "@%" PRIx64 " %s <%s>%s%s%s", map->pid,
                        map->tid, map->start, map->size, map->file_offset, map->path,
                        aux_build_id_format(&map->build_id, id), map->executable ? " code" : "",
                        map->kernel ? " kernel" : "", map->guest ? " guest" : "");
        break;
    case PERF_RECORD_COMM:
        aux_text_printf(text, " %d/%d %s%s", record->comm.pid, record->comm.tid, record->comm.name,
                        record->comm.exec ? " exec" : "");
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_ITRACE_START:
        aux_text_printf(text, " %d/%d of %d/%d%s", task->pid, task->tid, task->parent_pid,
                        task->parent_tid, task->synthesized ? " synthesized" : "");
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        aux_text_printf(text, " %s %d/%d", record->context_switch.out ? "out" : "in",
                        record->context_switch.other_pid, record->context_switch.other_tid);
        break;
    case PERF_RECORD_AUX:
        aux_text_printf(text, " %" PRIu64 "+%" PRIu64 " flags %" PRIu64, record->span.offset,
                        record->span.size, record->span.flags);
        break;
    case PERF_RECORD_LOST:
        aux_text_printf(text, " %" PRIu64, record->lost);
        break;
    case AUX_RECORD_AUXTRACE_INFO:
        aux_text_printf(text, " type %u, %zu bytes", record->info.type, record->info.details.size);
        break;
    case AUX_RECORD_AUXTRACE:
        aux_text_printf(text, " %" PRIu64 "+%zu ref %" PRIu64 " queue %u tid %d cpu %d%s",
                        buffer->offset, buffer->trace.size, buffer->reference, buffer->queue,
                        buffer->tid, buffer->cpu, buffer->cut ? " cut" : "");
        break;
    case AUX_RECORD_HEADER_TRACING_DATA:
        aux_text_printf(text, " %zu bytes", record->tracing_data.size);
        break;
    default:
        break;
    }
}

static void assert_within(struct aux_bytes part, struct aux_bytes whole)
{
    assert_true(part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}

static struct aux_error *note(void *self, const struct aux_record *record)
{
    struct outcome *outcome = self;
    assert_true(AUX_PUSH(&outcome->records, *record));
    assert_int_equal(aux_load_le(record->bytes.data + 6, 2), record->bytes.size);
    if (record->type == AUX_RECORD_AUXTRACE && !outcome->recording->streaming)
        assert_within(record->buffer.trace, outcome->recording->file);
    if (record->type == PERF_RECORD_COMM)
        aux_text_printf(&outcome->names, "%s ", record->comm.name);

    const char *name = aux_record_name(record->type);
    aux_text_add(&outcome->lines, name ? name : "unknown");
    describe_fields(&outcome->lines, record);
    aux_text_add(&outcome->lines, "\n");
    return NULL;
}

static struct outcome read_prefix(const struct file *file, size_t size, bool ordered)
{
    struct outcome outcome = {.copy = size ? malloc(size) : NULL};
    if (outcome.copy)
        memcpy(outcome.copy, file->items, size);
    outcome.error = aux_recording_open_memory("x.data", (struct aux_bytes){outcome.copy, size},
                                              &outcome.recording);
    if (outcome.error)
        return outcome;
    assert_null(ordered ? aux_recording_read_ordered(outcome.recording, note, &outcome)
                        : aux_recording_read(outcome.recording, note, &outcome));
    AUX_EACH (warning, &outcome.recording->warnings)
        aux_text_printf(&outcome.warnings, "%s\n", *warning);
    return outcome;
}

/* Frees the file, which must open and give so many warnings. */
static struct outcome read_file(struct file *file, size_t warning_count, bool ordered)
{
    struct outcome outcome = read_prefix(file, file->count, ordered);
    free(file->items);
    if (outcome.error)
        fail_msg("%s", outcome.error->message);
    else if (outcome.recording->warnings.count != warning_count)
        fail_msg("not %zu warnings:\n%s", warning_count, aux_text_string(&outcome.warnings));
    return outcome;
}

static struct outcome read_sound(struct file *file)
{
    return read_file(file, 0, false);
}

static void release(struct outcome *outcome)
{
    aux_recording_close(outcome->recording);
    aux_error_destroy(outcome->error);
    free(outcome->copy);
    free(outcome->records.items);
    aux_text_deinit(&outcome->lines);
    aux_text_deinit(&outcome->names);
    aux_text_deinit(&outcome->warnings);
}

static void assert_warns(struct outcome *outcome, const char *phrase, size_t offset)
{
    char place[32];
    snprintf(place, sizeof place, "offset %#zx", offset);
    ASSERT_CONTAINS(aux_text_string(&outcome->warnings), phrase);
    ASSERT_CONTAINS(aux_text_string(&outcome->warnings), place);
}

static void assert_names(struct outcome *outcome, const char *names)
{
    assert_string_equal(aux_text_string(&outcome->names), names);
}

/* `origin` reads as "EVENT PID/TID CPU TIME", where event 0 is none. */
static void assert_origin(const struct outcome *outcome, size_t index, const char *origin)
{
    assert_true(index < outcome->records.count);
    const struct aux_origin *found = &outcome->records.items[index].origin;
    char text[80];
    snprintf(text, sizeof text, "%llu %d/%d %d %" PRIu64,
             found->attr ? found->attr->attr.config : 0, found->pid, found->tid, found->cpu,
             found->time);
    assert_string_equal(text, origin);
}

/* Sound files */

static void test_maps(void **state)
{
    (void)state;
    struct file file = begin_usual_file();
    put_mmap(&file, PERF_RECORD_MISC_USER, "/bin/a");
    put_mmap(&file, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA, "//anon");
    put_mmap(&file, PERF_RECORD_MISC_KERNEL, "[kernel]");
    put_mmap(&file, PERF_RECORD_MISC_GUEST_KERNEL, "[guest]");
    put_mmap2(&file, PERF_RECORD_MISC_USER, 254, PROT_READ | PROT_EXEC);
    put_mmap2(&file, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID, 6, PROT_READ);
    put_mmap2(&file, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA, 0, PROT_NONE);
    put_mmap2(&file, PERF_RECORD_MISC_KERNEL, 0, 0);
    end_data(&file, 0);
    struct outcome outcome = read_sound(&file);
    assert_string_equal(aux_text_string(&outcome.lines),
                        "MMAP 20/21 1000+2000@3000 /bin/a <> code\n"
                        "MMAP 20/21 1000+2000@3000 //anon <>\n"
                        "MMAP 20/21 1000+2000@3000 [kernel] <> code kernel\n"
                        "MMAP 20/21 1000+2000@3000 [guest] <> code guest\n"
                        "MMAP2 20/21 1000+2000@3000 /lib/b <> code\n"
                        "MMAP2 20/21 1000+2000@3000 /lib/b <010203040506>\n"
                        "MMAP2 20/21 1000+2000@3000 /lib/b <>\n"
                        "MMAP2 20/21 1000+2000@3000 /lib/b <> code kernel\n");
    release(&outcome);
}

static void put_kernel_records(struct file *file)
{
    static const struct {
        uint32_t type;
        uint16_t misc;
        size_t count;
        int64_t words[6]; /* Of 32 bits. */
    } records[] = {
        {PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 4, {1, 2, 'l' | 's' << 8}},
        {PERF_RECORD_FORK, 0, 6, {1, 2, 3, 4}},
        {PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, 6, {1, 2, 3, 4}},
        {PERF_RECORD_EXIT, 0, 6, {1, 2, 3, 4}},
        {PERF_RECORD_ITRACE_START, 0, 2, {1, 2}},
        {PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, 0, {0}},
        {PERF_RECORD_SWITCH_CPU_WIDE, 0, 2, {1, 2}},
        {PERF_RECORD_AUX, 0, 6, {64, 0, 32, 0, PERF_AUX_FLAG_TRUNCATED}},
        {PERF_RECORD_LOST, 0, 4, {2, 0, 17}},
        {60, 0, 2, {1, 2}},
    };
    for (size_t i = 0; i < AUX_COUNT(records); i++) {
        begin_record(file, records[i].type, records[i].misc);
        put_words(file, 4, records[i].words, records[i].count);
        end_at(file, 5);
    }
}

static void test_kernel_records(void **state)
{
    (void)state;
    struct file file = begin_usual_file();
    put_kernel_records(&file);
    end_data(&file, 0);
    struct outcome outcome = read_sound(&file);
    assert_string_equal(aux_text_string(&outcome.lines), "COMM 1/2 ls exec\n"
                                                         "FORK 1/3 of 2/4\n"
                                                         "FORK 1/3 of 2/4 synthesized\n"
                                                         "EXIT 1/3 of 2/4\n"
                                                         "ITRACE_START 1/2 of -1/-1\n"
                                                         "SWITCH out -1/-1\n"
                                                         "SWITCH_CPU_WIDE in 1/2\n"
                                                         "AUX 64+32 flags 1\n"
                                                         "LOST 17\n"
                                                         "unknown\n");
    for (size_t i = 0; i < outcome.records.count; i++)
        assert_origin(&outcome, i, "2 10/11 3 5");
    release(&outcome);
}

static void put_perf_records(struct file *file)
{
    put_time_conversion(file, 31, 1000);
    begin_record(file, AUX_RECORD_AUXTRACE_INFO, 0);
    PUT64(file, 1, 8, 9);
    end_record(file);
    begin_record(file, AUX_RECORD_HEADER_TRACING_DATA, 0);
    PUT32(file, 56);
    end_record(file);
    put(file, "\027\010Dtracing0.6", 13);
    put_fill(file, 0, 56 - 13); /* No formats. */
    put_buffer(file, 40);
    begin_record(file, 32769, 0);
    put_fill(file, 0xff, 5);
    end_record(file);
    put_empty(file, AUX_RECORD_FINISHED_ROUND);
}

static void test_perf_records(void **state)
{
    (void)state;
    struct file file = begin_usual_pipe();
    put_perf_records(&file);
    struct outcome outcome = read_sound(&file);
    assert_string_equal(aux_text_string(&outcome.lines),
                        "ATTR\nATTR\nTIME_CONV\n"
                        "AUXTRACE_INFO type 1, 16 bytes\n"
                        "TRACING_DATA 56 bytes\n"
                        "AUXTRACE 64+40 ref 99 queue 1 tid -1 cpu 3\n"
                        "unknown\nFINISHED_ROUND\n");
    for (size_t i = 0; i < outcome.records.count; i++)
        assert_origin(&outcome, i, "0 -1/-1 -1 0");
    assert_int_equal(aux_ticks_to_time(&outcome.recording->timebase, UINT64_C(3) << 31), 2993);
    release(&outcome);
}

static void assert_features(const struct aux_recording *recording)
{
    const struct aux_features *features = &recording->features;
    assert_string_equal(features->hostname, "host");
    assert_string_equal(features->os_release, "6.1.0");
    assert_string_equal(features->perf_version, "6.12");
    assert_string_equal(features->arch, "x86_64");
    assert_string_equal(features->cpu_description, "A CPU");
    assert_string_equal(features->cpuid, "GenuineIntel,6,85,4");
    assert_string_equal(features->command, "perf record");
    assert_int_equal(features->cpu_count, 8);
    assert_int_equal(features->first_sample_time, 100);
    assert_int_equal(features->last_sample_time, 200);
    assert_int_equal(features->build_ids.count, 3);
    assert_string_equal(features->build_ids.items[0].path, "/bin/old");
    assert_int_equal(features->build_ids.items[0].id.size, 20);
    assert_int_equal(features->build_ids.items[0].owner, -1);
    assert_true(features->build_ids.items[1].kernel && features->build_ids.items[1].owner >= 0);
    assert_string_equal(features->build_ids.items[2].path, "/bin/new");
    char id[AUX_BUILD_ID_TEXT];
    assert_string_equal(aux_build_id_format(&features->build_ids.items[2].id, id),
                        "abababababababab");
    assert_int_equal(recording->attrs.count, 2);
    assert_string_equal(recording->attrs.items[0]->name, "intel_pt//u");
    assert_string_equal(recording->attrs.items[1]->name, "dummy:u");
}

static void test_features(void **state)
{
    (void)state;
    struct file files[] = {begin_usual_file(), begin_usual_pipe(), begin_pipe()};
    put_comm(&files[0], "a", 1);
    end_data(&files[0], FEATURE_COUNT);
    for (size_t i = 0; i < AUX_COUNT(files); i++)
        put_features(&files[i], NULL, 0);
    /* Older pipes bring the features before the events. */
    put_attr_record(&files[2], usual_events[0], ATTR_SIZE);
    put_attr_record(&files[2], usual_events[1], ATTR_SIZE);
    for (size_t i = 0; i < AUX_COUNT(files); i++) {
        struct outcome outcome = read_sound(&files[i]);
        assert_features(outcome.recording);
        release(&outcome);
    }
}

static void test_names_in_records(void **state)
{
    (void)state;
    struct file file = begin_usual_pipe();
    begin_record(&file, AUX_RECORD_EVENT_UPDATE, 0);
    PUT64(&file, 2, 2);
    put_string(&file, "by id");
    end_record(&file);
    begin_record(&file, AUX_RECORD_EVENT_UPDATE, 0);
    PUT64(&file, 0, 2);
    put_string(&file, "a unit");
    end_record(&file);
    begin_record(&file, AUX_RECORD_HEADER_EVENT_TYPE, 0);
    PUT64(&file, 1);
    put(&file, "byconfig", 8);
    end_record(&file);
    struct outcome outcome = read_sound(&file);
    assert_string_equal(outcome.recording->attrs.items[0]->name, "byconfig");
    assert_string_equal(outcome.recording->attrs.items[1]->name, "by id");
    release(&outcome);
}

static void test_every_attr_size(void **state)
{
    (void)state;
    for (uint32_t size = PERF_ATTR_SIZE_VER0; size <= 256; size += 8) {
        struct file files[] = {begin_file(usual_events, 2, size), begin_pipe()};
        put_attr_record(&files[1], usual_events[0], size);
        put_attr_record(&files[1], usual_events[1], size);
        put_comm(&files[0], "a", 5);
        put_comm(&files[1], "a", 5);
        end_data(&files[0], 0);
        for (size_t i = 0; i < AUX_COUNT(files); i++) {
            struct outcome outcome = read_sound(&files[i]);
            assert_origin(&outcome, outcome.records.count - 1, "2 10/11 3 5");
            const uint8_t *attr = (const uint8_t *)&outcome.recording->attrs.items[1]->attr;
            for (size_t at = PERF_ATTR_SIZE_VER0; at < sizeof(struct perf_event_attr); at++)
                assert_int_equal(attr[at], at < size ? 0xff : 0);
            release(&outcome);
        }
    }
}

/* A field of sample_type and the value that the tests give it. */
struct field {
    uint64_t bit;
    int64_t value;
};

static void put_fields(struct file *file, uint32_t type, uint64_t layout)
{
    /* In the order that <linux/perf_event.h> gives. */
    static const struct field sample[] = {
        {PERF_SAMPLE_IDENTIFIER, 2}, {PERF_SAMPLE_IP, 70},   {PERF_SAMPLE_TID, 0xb0000000a},
        {PERF_SAMPLE_TIME, 5},       {PERF_SAMPLE_ADDR, 71}, {PERF_SAMPLE_ID, 2},
        {PERF_SAMPLE_STREAM_ID, 1},  {PERF_SAMPLE_CPU, 3},   {0, 0},
    };
    static const struct field trailer[] = {
        {PERF_SAMPLE_TID, 0xb0000000a},
        {PERF_SAMPLE_TIME, 5},
        {PERF_SAMPLE_ID, 2},
        {PERF_SAMPLE_STREAM_ID, 1},
        {PERF_SAMPLE_CPU, 3},
        {PERF_SAMPLE_IDENTIFIER, 2},
        {0, 0},
    };
    begin_record(file, type, 0);
    for (const struct field *f = type == PERF_RECORD_SAMPLE ? sample : trailer; f->bit; f++)
        if (layout & f->bit)
            PUT64(file, f->value);
    end_record(file);
}

static void test_every_layout(void **state)
{
    (void)state;
    const uint64_t all = USUAL | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
    for (uint64_t layout = all; layout; layout = (layout - 1) & all) {
        const struct event events[] = {{layout, 1, false}, {layout, 2, false}};
        struct file file = begin_file(events, 2, ATTR_SIZE);
        put_fields(&file, PERF_RECORD_SAMPLE, layout);
        put_fields(&file, PERF_RECORD_SWITCH, layout);
        end_data(&file, 0);
        char origin[32];
        snprintf(origin, sizeof origin, "%d %s %d %d",
                 layout & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER) ? 2 : 1,
                 layout & PERF_SAMPLE_TID ? "10/11" : "-1/-1", layout & PERF_SAMPLE_CPU ? 3 : -1,
                 layout & PERF_SAMPLE_TIME ? 5 : 0);
        struct outcome outcome = read_sound(&file);
        assert_origin(&outcome, 0, origin);
        const bool has_trailer = layout & ~(uint64_t)(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR);
        assert_origin(&outcome, 1, has_trailer ? origin : "0 -1/-1 -1 0");
        release(&outcome);
    }
}

static void test_id_chooses_the_layout(void **state)
{
    (void)state;
    const uint64_t small = PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER;
    const struct event events[] = {{USUAL, 1, false}, {small, 2, false}};
    struct file file = begin_file(events, 2, ATTR_SIZE);
    put_fields(&file, PERF_RECORD_SAMPLE, small);
    put_fields(&file, PERF_RECORD_SWITCH, small);
    put_fields(&file, PERF_RECORD_SWITCH, USUAL);
    patch(&file, file.count - 8, 8, 77);
    end_data(&file, 0);
    struct outcome outcome = read_sound(&file);
    assert_origin(&outcome, 0, "2 -1/-1 -1 5");
    assert_origin(&outcome, 1, "2 -1/-1 -1 5");
    assert_origin(&outcome, 2, "0 -1/-1 -1 0");
    release(&outcome);
}

static void test_incomplete_origins(void **state)
{
    (void)state;
    struct file file = begin_usual_file();
    put_comm(&file, "made up", 5);
    memset(file.items + file.count - 32, 0, 32);
    put_comm(&file, "no time", -1);
    put_comm(&file, "unknown event", 5);
    patch(&file, file.count - 8, 8, 77);
    put_comm(&file, "a name that is as long as a trailer would be", 5);
    file.count -= 32;
    end_record(&file);
    end_data(&file, 0);
    struct outcome outcome = read_sound(&file);
    assert_origin(&outcome, 0, "0 -1/-1 -1 0");
    assert_origin(&outcome, 1, "2 10/11 3 0");
    assert_origin(&outcome, 2, "0 10/11 3 5");
    assert_origin(&outcome, 3, "0 -1/-1 -1 0");
    release(&outcome);

    file = begin_file(&(struct event){USUAL, 2, true}, 1, ATTR_SIZE);
    put_comm(&file, "no sample_id_all", 5);
    end_data(&file, 0);
    outcome = read_sound(&file);
    assert_origin(&outcome, 0, "0 -1/-1 -1 0");
    release(&outcome);
}

static struct aux_error *count_trace(void *self, const struct aux_record *record)
{
    if (record->type == AUX_RECORD_AUXTRACE)
        *(size_t *)self += record->buffer.trace.size;
    return NULL;
}

static void test_trace_is_never_touched(void **state)
{
    (void)state;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    struct file file = begin_usual_file();
    begin_record(&file, 200, 0);
    put_fill(&file, 0, page - BUFFER_HEADER_SIZE - file.count);
    end_record(&file);
    const size_t buffer = put_buffer(&file, page);
    put_comm(&file, "a", 1);
    end_data(&file, FEATURE_COUNT);
    put_features(&file, &buffer, 1);
    uint8_t *map =
        mmap(NULL, file.count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(map, file.items, file.count);
    assert_int_equal(mprotect(map + page, page, PROT_NONE), 0);

    struct aux_recording *recording;
    size_t size = 0;
    assert_null(aux_recording_open_memory("x", (struct aux_bytes){map, file.count}, &recording));
    assert_null(aux_recording_read_ordered(recording, count_trace, &size));
    assert_int_equal(size, page);
    aux_recording_close(recording);
    munmap(map, file.count);
    free(file.items);
}

/* Compression and order */

static void test_records_straddle_compressed_records(void **state)
{
    (void)state;
    for (size_t chunk = 1; chunk < 180; chunk++) {
        struct file plain = {0}, file = begin_usual_pipe();
        put_comm(&plain, "c", 3);
        put_comm(&plain, "a", 1);
        put_mmap(&plain, PERF_RECORD_MISC_USER, "/bin/a");
        put_comm(&plain, "b", 2);
        put_stream(&file, &plain, chunk % 2 ? AUX_RECORD_COMPRESSED : AUX_RECORD_COMPRESSED2,
                   chunk);
        const size_t last = file.record;
        struct outcome outcome = read_file(&file, 0, true);
        assert_names(&outcome, "a b c ");
        ASSERT_CONTAINS(aux_text_string(&outcome.lines), " /bin/a ");
        assert_int_equal(outcome.records.items[outcome.records.count - 3].file_offset, last);
        release(&outcome);
    }
}

static void test_one_record_unpacks_to_megabytes(void **state)
{
    (void)state;
    struct file plain = {0}, file = begin_usual_pipe();
    for (int i = 0; i < 50000; i++)
        put_comm(&plain, "x", 1);
    begin_record(&plain, 200, 0);
    put_fill(&plain, 0, UINT16_MAX - 8);
    end_record(&plain);
    put_stream(&file, &plain, AUX_RECORD_COMPRESSED, plain.count);
    struct outcome outcome = read_sound(&file);
    assert_int_equal(outcome.names.count, 2 * 50000);
    assert_int_equal(AUX_LAST(&outcome.records).bytes.size, UINT16_MAX);
    release(&outcome);
}

static void test_order(void **state)
{
    (void)state;
    struct file file = begin_usual_file();
    put_comm(&file, "e", 50);
    put_comm(&file, "b", 20);
    put_empty(&file, AUX_RECORD_FINISHED_ROUND);
    put_comm(&file, "g", 70);
    put_comm(&file, "c", 20);
    put_comm(&file, "a", 10);
    put_comm(&file, "first", 0);
    put_empty(&file, AUX_RECORD_FINISHED_ROUND);
    /* This has no time, so it shows what the second round let go. */
    put_comm(&file, "|", -1);
    put_comm(&file, "h", 70);
    put_comm(&file, "f", 60);
    end_data(&file, 0);
    struct outcome outcome = read_file(&file, 0, true);
    assert_names(&outcome, "first a b c e | f g h ");
    release(&outcome);
}

static struct aux_error *refuse_comm(void *self, const struct aux_record *record)
{
    if (record->type != PERF_RECORD_COMM)
        return NULL;
    ++*(int *)self;
    return aux_error_create(AUX_ERROR_INPUT, "refused");
}

static void test_visitor_error_ends_the_reading(void **state)
{
    (void)state;
    struct file plain = {0}, file = begin_usual_pipe();
    put_comm(&plain, "a", 1);
    put_comm(&plain, "b", 2);
    put_stream(&file, &plain, AUX_RECORD_COMPRESSED, plain.count);
    for (int ordered = 0; ordered < 2; ordered++) {
        struct aux_recording *recording;
        assert_null(
            aux_recording_open_memory("x", (struct aux_bytes){file.items, file.count}, &recording));
        int calls = 0;
        struct aux_error *error = ordered
                                      ? aux_recording_read_ordered(recording, refuse_comm, &calls)
                                      : aux_recording_read(recording, refuse_comm, &calls);
        assert_string_equal(error ? error->message : "", "refused");
        assert_int_equal(calls, 1);
        assert_int_equal(recording->warnings.count, 0);
        aux_error_destroy(error);
        aux_recording_close(recording);
    }
    free(file.items);
}

/* Damage */

static void test_killed_recorder(void **state)
{
    (void)state;
    struct file file = begin_usual_file();
    file.items[AT_FEATURES] = 0xfc; /* perf sets these at the start. */
    put_comm(&file, "a", 1);
    put_comm(&file, "b", 2);
    struct outcome outcome = read_file(&file, 1, false);
    assert_names(&outcome, "a b ");
    assert_warns(&outcome, "killed", file.count);
    release(&outcome);
}

/* `perf inject` writes this when it makes a file of a pipe. */
static void test_events_after_the_records(void **state)
{
    (void)state;
    struct file file = begin_file(NULL, 0, ATTR_SIZE);
    put_comm(&file, "a", 5);
    end_data(&file, 0);
    patch(&file, AT_ATTRS, 8, file.count);
    patch(&file, AT_ATTRS + 8, 8, ATTR_SIZE + AUX_SECTION_SIZE);
    put_attr(&file, usual_events[1], ATTR_SIZE);
    PUT64(&file, 0, 0);

    struct outcome outcome = read_prefix(&file, file.count - 1, false);
    assert_names(&outcome, "a ");
    assert_warns(&outcome, "list of events is cut", file.count - 1);
    release(&outcome);
    outcome = read_sound(&file);
    assert_origin(&outcome, 0, "2 10/11 3 5");
    release(&outcome);
}

static void test_trailing_text(void **state)
{
    (void)state;
    const char *const texts[] = {"[ perf record: Woken up 1 times to write data ]\n", "ok\n"};
    for (size_t i = 0; i < AUX_COUNT(texts); i++) {
        struct file file = begin_usual_pipe();
        put_comm(&file, "a", 1);
        const size_t end = file.count;
        put(&file, texts[i], strlen(texts[i]));
        struct outcome outcome = read_file(&file, 1, false);
        assert_names(&outcome, "a ");
        assert_warns(&outcome, "text", end);
        release(&outcome);
    }
}

static void test_bad_contents_cost_one_record(void **state)
{
    (void)state;
    struct file file = begin_usual_pipe();
    const size_t shift = put_time_conversion(&file, 33, 1);
    const size_t mult = put_time_conversion(&file, 1, INT64_C(1) << 32);
    const size_t id = put_mmap2(&file, PERF_RECORD_MISC_MMAP_BUILD_ID, 21, PROT_EXEC);
    const size_t sample = put_empty(&file, PERF_RECORD_SAMPLE);
    const size_t attr = put_empty(&file, AUX_RECORD_HEADER_ATTR);
    const size_t name = put_comm(&file, "no end", 1);
    memset(file.items + name + 8, 'x', file.count - name - 8);
    put_comm(&file, "a", 1);
    struct outcome outcome = read_file(&file, 6, false);
    assert_string_equal(aux_text_string(&outcome.lines), "ATTR\nATTR\nCOMM 10/11 a\n");
    assert_warns(&outcome, "shift", shift);
    assert_warns(&outcome, "multiplier", mult);
    assert_warns(&outcome, "build id is too long", id);
    assert_warns(&outcome, "SAMPLE record", sample);
    assert_warns(&outcome, "ATTR record", attr);
    assert_warns(&outcome, "COMM record", name);
    assert_int_equal(outcome.recording->timebase.mult, 0);
    release(&outcome);
}

static void test_warnings_are_limited(void **state)
{
    (void)state;
    struct file file = begin_usual_pipe();
    for (int i = 0; i < 1000; i++)
        put_empty(&file, PERF_RECORD_FORK);
    struct outcome outcome = read_file(&file, 21, false);
    ASSERT_CONTAINS(AUX_LAST(&outcome.recording->warnings), "more damage");
    release(&outcome);
}

static void test_damaged_feature_and_ids(void **state)
{
    (void)state;
    struct file file = begin_usual_file();
    patch(&file, file.data - 8, 8, UINT64_MAX);
    put_comm(&file, "a", 1);
    end_data(&file, 2);
    put_string_feature(&file, AUX_FEATURE_HOSTNAME, "host");
    const size_t hostname = file.feature;
    patch(&file, hostname, 4, 1000);
    put_string_feature(&file, AUX_FEATURE_ARCH, "x86_64");
    struct outcome outcome = read_file(&file, 2, false);
    assert_warns(&outcome, "event id list", file.data - 16);
    assert_warns(&outcome, "HOSTNAME feature", hostname);
    assert_null(outcome.recording->features.hostname);
    assert_string_equal(outcome.recording->features.arch, "x86_64");
    assert_origin(&outcome, 0, "0 10/11 3 1");
    release(&outcome);
}

enum index_kind {
    NO_INDEX,
    PERF_INDEX,
    SIMPLEPERF_INDEX
};

static void check_recovery(enum index_kind index, bool in_buffer, size_t field, size_t size,
                           uint64_t value, const char *cause)
{
    struct file file = begin_usual_file();
    put_comm(&file, "a", 1);
    const size_t first = put_buffer(&file, 32);
    const size_t comm = put_comm(&file, "b", 2);
    put_comm(&file, "c", 3);
    const size_t second = put_buffer(&file, 32);
    put_comm(&file, "d", 4);
    end_data(&file, index != NO_INDEX);
    /* Out of order, with a repeat and with entries that point at no buffer. */
    const size_t entries[] = {second, comm + 8, first, second, 0, SIZE_MAX};
    if (index != NO_INDEX)
        put_index(&file, entries, AUX_COUNT(entries), index == PERF_INDEX);
    const size_t damaged = in_buffer ? first : comm;
    patch(&file, damaged + field, size, value);

    struct outcome outcome = read_file(&file, 1, false);
    assert_warns(&outcome, cause, damaged);
    assert_names(&outcome, index == NO_INDEX ? "a " : "a d ");
    char sequel[64] = "from there on are lost";
    if (index != NO_INDEX)
        snprintf(sequel, sizeof sequel, "goes on at %#zx", second);
    assert_warns(&outcome, sequel, damaged);
    release(&outcome);
}

static void test_index_recovers_from_damage(void **state)
{
    (void)state;
    for (enum index_kind index = NO_INDEX; index <= SIMPLEPERF_INDEX; index++) {
        check_recovery(index, false, 6, 2, 0, "size is less");
        check_recovery(index, false, 6, 2, 60000, "size is too large");
        check_recovery(index, false, 0, 4, 0xdeadbeef, "type is impossible");
        check_recovery(index, true, 8, 8, UINT64_MAX - 8, "size is too large");
        check_recovery(index, true, 6, 2, 8, "too short");
    }
    /* This size ends within the records, so only the index shows that it is wrong. */
    check_recovery(PERF_INDEX, true, 8, 8, 32 + 2 * 56 + 80, "size is too large");
}

static void check_broken_stream(struct file *file, size_t offset, const char *cause)
{
    put_comm(file, "plain", 9);
    struct outcome outcome = read_file(file, 1, false);
    assert_warns(&outcome, cause, offset);
    ASSERT_CONTAINS(aux_text_string(&outcome.names), "plain");
    assert_null(strstr(aux_text_string(&outcome.names), "lost"));
    release(&outcome);
}

static void test_broken_streams(void **state)
{
    (void)state;
    struct file plain = {0}, file = begin_usual_pipe();
    size_t start = file.count;
    put_comm(&plain, "lost", 1);
    put_stream(&file, &plain, AUX_RECORD_COMPRESSED, 20);
    file.items[start + 8] ^= 1;
    check_broken_stream(&file, start, "zstd");

    plain = (struct file){0}, file = begin_usual_pipe();
    put_comm(&plain, "lost", 1);
    put_stream(&file, &plain, AUX_RECORD_COMPRESSED2, 20);
    patch(&file, start + 8, 8, 1000);
    check_broken_stream(&file, start, "too short");

    plain = (struct file){0}, file = begin_usual_pipe();
    put_comm(&plain, "lost", 1);
    plain.count--;
    put_stream(&file, &plain, AUX_RECORD_COMPRESSED, 100);
    check_broken_stream(&file, start, "no end");

    plain = (struct file){0}, file = begin_usual_pipe();
    put_empty(&plain, AUX_RECORD_COMPRESSED);
    put_comm(&plain, "lost", 1);
    put_stream(&file, &plain, AUX_RECORD_COMPRESSED, 100);
    check_broken_stream(&file, start, "never compressed");
}

static void test_stream_does_not_outlive_a_skip(void **state)
{
    (void)state;
    struct file plain = {0}, file = begin_usual_file();
    put_comm(&plain, "a", 1);
    const struct aux_bytes comm = {plain.items, plain.count};
    ZSTD_CStream *stream = ZSTD_createCStream();
    put_compressed(&file, stream, AUX_RECORD_COMPRESSED, comm, 10);
    put_compressed(&file, stream, AUX_RECORD_COMPRESSED, comm, 1000);
    patch(&file, file.record + 6, 2, 0);
    const size_t buffer = put_buffer(&file, 8);
    put_compressed(&file, stream, AUX_RECORD_COMPRESSED, comm, 1000);
    const size_t last = file.record;
    end_data(&file, 1);
    put_index(&file, &buffer, 1, true);
    struct outcome outcome = read_file(&file, 2, false);
    assert_names(&outcome, "a ");
    assert_warns(&outcome, "bytes that were skipped", last);
    release(&outcome);
    ZSTD_freeCStream(stream);
    free(plain.items);
}

/* A file with some of everything. */
static struct file build_rich(bool pipe, bool compressed)
{
    struct file file = pipe ? begin_usual_pipe() : begin_usual_file();
    if (pipe)
        put_features(&file, NULL, 0);
    put_perf_records(&file);
    struct file plain = {0};
    struct file *sideband = compressed ? &plain : &file;
    put_kernel_records(sideband);
    put_mmap(sideband, PERF_RECORD_MISC_USER, "/bin/a");
    put_mmap2(sideband, PERF_RECORD_MISC_MMAP_BUILD_ID, 20, PROT_EXEC);
    put_fields(sideband, PERF_RECORD_SAMPLE, USUAL);
    put_stream(&file, &plain, pipe ? AUX_RECORD_COMPRESSED : AUX_RECORD_COMPRESSED2, 300);
    const size_t buffer = put_buffer(&file, 64);
    put_empty(&file, AUX_RECORD_FINISHED_ROUND);
    if (!pipe) {
        end_data(&file, FEATURE_COUNT);
        put_features(&file, &buffer, 1);
    }
    return file;
}

/* Checks that `cut` has each record of `whole` that lies in `size` bytes, and no other. */
static void assert_keeps_what_is_whole(const struct outcome *whole, const struct outcome *cut,
                                       size_t size)
{
    size_t count = 0;
    AUX_EACH (record, &whole->records) {
        const size_t end = record->file_offset + record->bytes.size;
        const bool tracing = record->type == AUX_RECORD_HEADER_TRACING_DATA;
        if (end + (tracing ? record->tracing_data.size : 0) > size)
            break;
        assert_true(count < cut->records.count);
        const struct aux_record *kept = &cut->records.items[count++];
        assert_int_equal(kept->file_offset, record->file_offset);
        assert_int_equal(kept->origin.time, record->origin.time);
        if (record->type == AUX_RECORD_AUXTRACE) {
            const size_t trace_size = record->buffer.trace.size;
            assert_int_equal(kept->buffer.trace.size, AUX_MIN(trace_size, size - end));
            assert_int_equal(kept->buffer.cut, size - end < trace_size);
        }
    }
    assert_int_equal(cut->records.count, count);
}

/* Nothing shows that a pipe was cut between two records. */
static bool is_boundary(const struct outcome *whole, size_t offset)
{
    AUX_EACH (record, &whole->records)
        if (record->file_offset == offset)
            return true;
    return false;
}

static void check_every_cut(bool pipe, bool compressed)
{
    struct file file = build_rich(pipe, compressed);
    struct outcome whole = read_prefix(&file, file.count, false);
    assert_int_equal(whole.warnings.count, 0);
    const size_t table = pipe ? 0 : file.data + aux_load_le(file.items + AT_DATA_SIZE, 8);
    const size_t build_ids_end = pipe ? 0 : aux_load_le(file.items + table + 16, 8);
    for (size_t size = 1; size < file.count; size++) {
        struct outcome cut = read_prefix(&file, size, false);
        assert_int_equal(cut.error != NULL, size < file.data);
        if (cut.error) {
            ASSERT_CONTAINS(cut.error->message, "truncated");
        } else if (!pipe || !is_boundary(&whole, size)) {
            assert_int_equal(cut.recording->warnings.count, 1);
            assert_warns(&cut, "truncated", size);
            assert_int_equal(strstr(cut.warnings.items, "build ids") != NULL, size < build_ids_end);
        }
        if (compressed)
            assert_true(cut.records.count <= whole.records.count);
        else
            assert_keeps_what_is_whole(&whole, &cut, size);
        release(&cut);
    }
    release(&whole);
    free(file.items);
}

static void test_cut_at_every_byte(void **state)
{
    (void)state;
    for (unsigned kind = 0; kind < 4; kind++)
        check_every_cut(kind & 1, kind & 2);
}

static void test_seeded_byte_flips(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (unsigned kind = 0; kind < 4; kind++) {
        struct file file = build_rich(kind & 1, kind & 2);
        struct file damaged = {0};
        size_t noticed = 0;
        for (int round = 0; round < 4000; round++) {
            damaged.count = 0;
            put(&damaged, file.items, file.count);
            for (int flip = 0; flip <= round % 4; flip++)
                damaged.items[(size_t)nrand48(seed) % file.count] ^= (uint8_t)nrand48(seed);
            struct outcome outcome = read_prefix(&damaged, damaged.count, round % 3 == 0);
            if (outcome.error)
                ASSERT_CONTAINS(outcome.error->message, "x.data");
            noticed += outcome.error || outcome.warnings.count;
            release(&outcome);
        }
        assert_in_range(noticed, 400, 3600);
        free(file.items);
        free(damaged.items);
    }
}

/* Streams */

/* A descriptor that is not at the start of its file is read as a pipe is. */
static struct outcome read_stream(const struct file *file, size_t size)
{
    const int fd = memfd_create("stream", 0);
    assert_int_equal(pwrite(fd, file->items, size, 1), size);
    assert_int_equal(lseek(fd, 1, SEEK_SET), 1);
    struct outcome outcome = {0};
    outcome.error = aux_recording_open_descriptor("x.data", fd, &outcome.recording);
    close(fd);
    if (outcome.error)
        return outcome;
    assert_null(aux_recording_read(outcome.recording, note, &outcome));
    AUX_EACH (warning, &outcome.recording->warnings)
        aux_text_printf(&outcome.warnings, "%s\n", *warning);
    return outcome;
}

static void assert_streams_as_it_maps(const struct file *file, size_t size)
{
    struct outcome mapped = read_prefix(file, size, false);
    struct outcome streamed = read_stream(file, size);
    assert_string_equal(streamed.error ? streamed.error->message : "",
                        mapped.error ? mapped.error->message : "");
    assert_string_equal(aux_text_string(&streamed.lines), aux_text_string(&mapped.lines));
    assert_string_equal(aux_text_string(&streamed.warnings), aux_text_string(&mapped.warnings));
    release(&mapped);
    release(&streamed);
}

static void test_a_stream_reads_as_its_file(void **state)
{
    (void)state;
    for (unsigned kind = 0; kind < 3; kind++) {
        struct file file = build_rich(kind > 0, kind == 2);
        put(&file, "[ perf record: done ]\n", 22);
        const size_t step = kind == 1 ? 3 : 31; /* Odd, to fall at every place in a word. */
        for (size_t size = 0; size <= file.count; size += step)
            assert_streams_as_it_maps(&file, size);
        for (size_t i = 0; i < file.count; i += step) {
            file.items[i] ^= 0x90;
            assert_streams_as_it_maps(&file, file.count);
            file.items[i] ^= 0x90;
        }
        free(file.items);
    }
}

struct dialogue {
    struct aux_recording *recording;
    int writer;
    int64_t rounds;
};

/* Each round of input is written only once the last has been visited. */
static void write_round(struct dialogue *dialogue, struct file file)
{
    put_comm(&file, "a", ++dialogue->rounds * 100);
    put_empty(&file, AUX_RECORD_FINISHED_ROUND);
    assert_int_equal(write(dialogue->writer, file.items, file.count), file.count);
    free(file.items);
}

static struct aux_error *answer_round(void *self, const struct aux_record *record)
{
    struct dialogue *dialogue = self;
    assert_false(record->lasting);
    if (record->type != AUX_RECORD_FINISHED_ROUND)
        return NULL;
    assert_int_equal(record->origin.time, (dialogue->rounds - 1) * 100);
    assert_false(aux_recording_ready(dialogue->recording));
    if (dialogue->rounds < 3)
        write_round(dialogue, (struct file){0});
    else
        close(dialogue->writer);
    assert_true(aux_recording_ready(dialogue->recording));
    return NULL;
}

static void test_a_pipe_is_read_as_it_arrives(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct dialogue dialogue = {.writer = ends[1]};
    write_round(&dialogue, begin_usual_pipe());
    assert_null(aux_recording_open_descriptor("pipe", ends[0], &dialogue.recording));
    close(ends[0]);
    assert_true(dialogue.recording->streaming);
    assert_null(aux_recording_read_ordered(dialogue.recording, answer_round, &dialogue));
    assert_int_equal(dialogue.rounds, 3);
    aux_recording_close(dialogue.recording);
}

/* Files that cannot be read */

static void assert_refused(struct file *file, enum aux_error_code code, const char *phrase)
{
    struct outcome outcome = read_prefix(file, file->count, false);
    assert_null(outcome.recording);
    assert_int_equal(outcome.error->code, code);
    ASSERT_CONTAINS(outcome.error->message, "x.data");
    ASSERT_CONTAINS(outcome.error->message, phrase);
    release(&outcome);
    free(file->items);
}

static void test_foreign_files(void **state)
{
    (void)state;
    static const struct {
        size_t zeros;
        const char *bytes;
        enum aux_error_code code;
        const char *phrase;
    } cases[] = {
        {0, "", AUX_ERROR_INPUT, "is empty"},
        {100, "", AUX_ERROR_INPUT, "is not a perf.data file"},
        {0, "ls 4100 [000] 1.0: branches\n", AUX_ERROR_INPUT, "it is text"},
        {0, "\x1f\x8b\x08", AUX_ERROR_INPUT, "gzip"},
        {0, "\x28\xb5\x2f\xfd", AUX_ERROR_INPUT, "zstd"},
        {0, "\3757zXZ", AUX_ERROR_INPUT, "xz"},
        {257, "ustar", AUX_ERROR_INPUT, "a tar archive"},
        {0, "\177ELF", AUX_ERROR_INPUT, "ELF"},
        {999, "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202", AUX_ERROR_INPUT,
         "--raw pt --image FILE@ADDRESS"},
        {0, "PERFFILE", AUX_ERROR_UNSUPPORTED, "PERFFILE"},
        {0, "2ELIFREP", AUX_ERROR_INPUT, "truncated"},
    };
    for (size_t i = 0; i < AUX_COUNT(cases); i++) {
        struct file file = {0};
        put_fill(&file, 0, cases[i].zeros);
        put(&file, cases[i].bytes, strlen(cases[i].bytes));
        assert_refused(&file, cases[i].code, cases[i].phrase);
    }
}

static void test_bad_headers(void **state)
{
    (void)state;
    static const size_t cases[][2] = {
        {AT_HEADER_SIZE, 24}, {AT_ATTR_SIZE, 0}, {AT_ATTR_SIZE, 100},
        {AT_ATTRS, 300},      {AT_DATA, 8},      {AT_DATA_SIZE, SIZE_MAX},
    };
    for (size_t i = 0; i < AUX_COUNT(cases); i++) {
        struct file file = build_rich(false, false);
        patch(&file, cases[i][0], 8, cases[i][1]);
        assert_refused(&file, AUX_ERROR_INPUT, "is damaged");
    }
    struct file file = begin_usual_file();
    patch(&file, AT_FEATURES, 8, 1U << AUX_FEATURE_DIR_FORMAT);
    assert_refused(&file, AUX_ERROR_INPUT, "name the directory");
}

static void test_open_by_path(void **state)
{
    (void)state;
    struct file file = build_rich(false, false);
    const int fd = memfd_create("recording", 0);
    assert_int_equal(write(fd, file.items, file.count), file.count);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct aux_recording *recording;
    assert_null(aux_recording_open(path, &recording));
    assert_string_equal(recording->name, path);
    assert_features(recording);
    aux_recording_close(recording);
    close(fd);
    free(file.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_maps),
        cmocka_unit_test(test_kernel_records),
        cmocka_unit_test(test_perf_records),
        cmocka_unit_test(test_features),
        cmocka_unit_test(test_names_in_records),
        cmocka_unit_test(test_every_attr_size),
        cmocka_unit_test(test_every_layout),
        cmocka_unit_test(test_id_chooses_the_layout),
        cmocka_unit_test(test_incomplete_origins),
        cmocka_unit_test(test_trace_is_never_touched),
        cmocka_unit_test(test_records_straddle_compressed_records),
        cmocka_unit_test(test_one_record_unpacks_to_megabytes),
        cmocka_unit_test(test_order),
        cmocka_unit_test(test_visitor_error_ends_the_reading),
        cmocka_unit_test(test_killed_recorder),
        cmocka_unit_test(test_events_after_the_records),
        cmocka_unit_test(test_trailing_text),
        cmocka_unit_test(test_bad_contents_cost_one_record),
        cmocka_unit_test(test_warnings_are_limited),
        cmocka_unit_test(test_damaged_feature_and_ids),
        cmocka_unit_test(test_index_recovers_from_damage),
        cmocka_unit_test(test_broken_streams),
        cmocka_unit_test(test_stream_does_not_outlive_a_skip),
        cmocka_unit_test(test_cut_at_every_byte),
        cmocka_unit_test(test_seeded_byte_flips),
        cmocka_unit_test(test_foreign_files),
        cmocka_unit_test(test_bad_headers),
        cmocka_unit_test(test_a_stream_reads_as_its_file),
        cmocka_unit_test(test_a_pipe_is_read_as_it_arrives),
        cmocka_unit_test(test_open_by_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
