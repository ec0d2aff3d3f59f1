/* The ring reader, the writers of perf.data and of jitdumps, and the copy of the kernel. */
#include "base/file.h"
#include "data/recording.h"
#include "data/writer.h"
#include "record/kcore.h"
#include "record/ring.h"
#include "record/software_jit.h"
#include "record/system.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_ok(struct aux_error *error)
{
    if (error)
        fail_msg("%s", error->message);
}

/* Byte N of a stream in which no stretch repeats. */
static uint8_t noise(uint64_t n)
{
    const uint64_t mixed = (n + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint8_t)(((mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9)) >> 56) | 1;
}

static void assert_span_ends_stream(const struct aux_ring_span *span, uint64_t size, uint64_t end)
{
    assert_int_equal(aux_ring_span_size(span), size);
    uint64_t n = end - size;
    for (size_t part = 0; part < 2; part++)
        for (size_t i = 0; i < span->parts[part].size; i++)
            assert_int_equal(span->parts[part].data[i], noise(n++));
}

static void test_trace_is_read_once_across_the_end(void **state)
{
    (void)state;
    uint8_t bytes[1000];
    struct perf_event_mmap_page control = {0};
    struct aux_ring ring = {.control = &control, .aux = {bytes, sizeof bytes}};
    for (uint64_t step = 0; step <= sizeof bytes; step += 37) {
        for (uint64_t i = 0; i < step; i++, control.aux_head++)
            bytes[control.aux_head % sizeof bytes] = noise(control.aux_head);
        const struct aux_ring_span span = aux_ring_trace(&ring);
        assert_span_ends_stream(&span, step, control.aux_head);
        assert_int_equal(span.offset, control.aux_tail);
        aux_ring_release_trace(&ring, &span);
        assert_int_equal(control.aux_tail, control.aux_head);
    }
}

static void test_snapshots_see_laps(void **state)
{
    (void)state;
    static const uint64_t steps[] = {0, 100, 16384, 0, 9000, 9000, 3 * 16384 + 5, 1, 2 * 16384};
    for (int wraps = 0; wraps < 2; wraps++) {
        uint8_t bytes[16384] = {0};
        struct perf_event_mmap_page control = {0};
        struct aux_ring ring = {&control, .aux = {bytes, sizeof bytes}, .aux_head_wraps = wraps};
        uint64_t total = 0;
        for (size_t k = 0; k < AUX_COUNT(steps); k++) {
            for (uint64_t i = 0; i < steps[k]; i++, total++)
                bytes[total % sizeof bytes] = noise(total);
            control.aux_head = wraps ? total % sizeof bytes : total;
            const struct aux_ring_span span = aux_ring_snapshot(&ring, UINT64_MAX);
            assert_span_ends_stream(&span, AUX_MIN(steps[k], sizeof bytes), total);
        }
    }
}

enum {
    RECORDS = 3000,
    UNKNOWN_RECORD = 40,
};

struct tally {
    uint64_t records, trace;
};

static struct aux_error *count_record(void *self, const struct aux_record *record)
{
    struct tally *tally = self;
    if (record->type == UNKNOWN_RECORD)
        assert_int_equal(record->bytes.data[8], noise(100 * tally->records++));
    if (record->type == AUX_RECORD_AUXTRACE) {
        assert_memory_equal(record->buffer.trace.data, "first,rest\0\0\0\0\0", 16);
        tally->trace += record->buffer.trace.size;
    }
    return NULL;
}

static void read_back(int descriptor, size_t attrs, size_t build_ids, size_t warnings)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    struct aux_recording *recording;
    struct tally tally = {0};
    assert_ok(aux_recording_open(path, &recording));
    assert_ok(aux_recording_read(recording, count_record, &tally));
    assert_int_equal(tally.records, RECORDS);
    assert_int_equal(tally.trace, 3 * 16);
    assert_int_equal(recording->attrs.count, attrs);
    assert_string_equal(recording->attrs.items[0]->name, "early");
    assert_int_equal(recording->features.build_ids.count, build_ids);
    assert_int_equal(recording->warnings.count, warnings);
    aux_recording_close(recording);
}

static void write_and_read(bool pipe_form, int level)
{
    const struct aux_data_output output = {memfd_create("test", 0), "test", pipe_form, level};
    const struct perf_event_attr attr = {.size = sizeof attr};
    const struct aux_bytes attr_bytes = {(const uint8_t *)&attr, sizeof attr};
    const uint64_t ids[] = {7, 8};
    struct aux_data_writer *writer;
    assert_ok(aux_data_writer_create(&output, &writer));
    assert_ok(aux_data_add_event(writer, &(struct aux_data_event){attr_bytes, "early", ids, 1}));
    const struct aux_buffer_record buffer = {.trace = {(const uint8_t *)"first,", 6}};
    for (uint64_t i = 0; i < RECORDS; i++) {
        uint8_t body[100];
        for (size_t k = 0; k < sizeof body; k++)
            body[k] = noise(100 * i + k);
        assert_ok(aux_data_write(writer, UNKNOWN_RECORD, 0, (struct aux_bytes){body, sizeof body}));
        if (i % 1000 == 0)
            assert_ok(aux_data_write_buffer(writer, &buffer,
                                            (struct aux_bytes){(const uint8_t *)"rest", 4}));
    }
    assert_ok(aux_data_flush(writer));
    read_back(output.descriptor, 1, 0, !pipe_form);

    assert_ok(aux_data_add_event(writer, &(struct aux_data_event){attr_bytes, "late", ids + 1, 1}));
    assert_ok(aux_data_add_build_id(writer, "/bin/a", &(struct aux_build_id){2, {1, 2}}, false));
    assert_ok(aux_data_set_feature(writer, 200, attr_bytes));
    assert_ok(aux_data_finish(writer));
    assert_int_equal(aux_data_totals(writer).file_bytes, lseek(output.descriptor, 0, SEEK_END));
    read_back(output.descriptor, 2, 1, 0);
    aux_data_writer_destroy(writer);
    close(output.descriptor);
}

static void test_writer_in_every_form(void **state)
{
    (void)state;
    for (int form = 0; form < 4; form++)
        write_and_read(form & 1, form >> 1);
}

static void test_kcore_keeps_only_the_code(void **state)
{
    (void)state;
    static const char symbols[] = "ffffffff81002010 T _stext\nffffffff81003000 T _etext\n"
                                  "ffffffff81009000 D data\n";
    static struct {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        uint8_t memory[0xa000];
    } core = {{.e_ident = "\177ELF\2\1\1", .e_phoff = sizeof core.header, .e_phnum = 1},
              {PT_LOAD, .p_offset = sizeof core.header + sizeof core.segment,
               .p_vaddr = 0xffffffff81000000, .p_filesz = sizeof core.memory},
              {0}};
    for (size_t i = 0; i < sizeof core.memory; i++)
        core.memory[i] = noise(i);
    char folder[] = "/tmp/auxtrace-kcore-XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    assert_ok(aux_save_file("kcore", (struct aux_bytes){(const uint8_t *)&core, sizeof core}));
    assert_ok(aux_save_file("kallsyms",
                            (struct aux_bytes){(const uint8_t *)symbols, sizeof symbols - 1}));
    assert_ok(aux_kcore_copy(".", "copy"));

    struct aux_bytes copy;
    Elf64_Phdr segment;
    assert_ok(aux_file_map("copy/kcore", &copy));
    memcpy(&segment, copy.data + sizeof core.header, sizeof segment);
    assert_int_equal(segment.p_vaddr, 0xffffffff81002000);
    assert_int_equal(segment.p_offset + 0x3000, copy.size);
    assert_memory_equal(copy.data + segment.p_offset, core.memory + 0x2000, 0x3000);
    aux_file_unmap(copy);
    const char *const made[] = {"copy/kcore", "copy/kallsyms", "copy/modules", "copy",
                                "kcore",      "kallsyms",      folder};
    for (size_t i = 0; i < AUX_COUNT(made); i++)
        assert_int_equal(remove(made[i]), 0);
}

static void test_a_full_disk_leaves_no_half_of_a_jit_record(void **state)
{
    (void)state;
    struct aux_jit_writer writer = {.folder = "/tmp/auxtrace-jit-XXXXXX"};
    assert_non_null(mkdtemp(writer.folder));
    const uint8_t code[100] = {0};
    const struct aux_bytes bytes = {code, sizeof code};
    const struct aux_stamp stamp = {7, 7, 1};
    const char *path, *again;
    assert_ok(aux_jit_writer_save(&writer, stamp, 0x1000, bytes, &path));
    struct stat before, after;
    assert_int_equal(stat(path, &before), 0);

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)before.st_size + 10, usual.rlim_max});
    struct aux_error *error = aux_jit_writer_save(&writer, stamp, 0x2000, bytes, &again);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_true(error && error->errnum == EFBIG);
    aux_error_destroy(error);
    assert_true(stat(path, &after) == 0 && after.st_size == before.st_size);
    assert_ok(aux_jit_writer_save(&writer, stamp, 0x3000, bytes, &again));

    assert_true(remove(path) == 0 && remove(writer.folder) == 0);
    aux_jit_writer_deinit(&writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trace_is_read_once_across_the_end),
        cmocka_unit_test(test_snapshots_see_laps),
        cmocka_unit_test(test_writer_in_every_form),
        cmocka_unit_test(test_kcore_keeps_only_the_code),
        cmocka_unit_test(test_a_full_disk_leaves_no_half_of_a_jit_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
