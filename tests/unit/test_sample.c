#include "perf_builder.h"

#include "data/sample.h"

static const struct aux_attr every_field = {
    .attr = {
        .sample_type = PERF_SAMPLE_WEIGHT_STRUCT - 1,
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID | PERF_FORMAT_LOST,
        .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | AUX_SAMPLE_BRANCH_COUNTERS,
        .sample_regs_user = 0x101,
        .sample_regs_intr = 0x7,
    }};

/* In the order of <linux/perf_event.h>. */
static struct file build_sample(void)
{
    struct file file = {0};
    begin_record(&file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP);
    PUT64(&file, 1, 2);                          /* id, ip */
    PUT32(&file, 3, 4);                          /* pid, tid */
    PUT64(&file, 5, 6, 1, 7, 8, 9);              /* time, addr, id, stream, cpu, period */
    PUT64(&file, 2, 10, 11, 12, 13, 14, 15, 16); /* two counters */
    PUT64(&file, 2, 17, 18);                     /* call chain */
    PUT32(&file, 12, 19, 20, 21);                /* raw */
    PUT64(&file, 1, 22, 23, 24, 25 << 4, 26);    /* one branch */
    PUT64(&file, 2, 27, 28);                     /* user registers */
    PUT64(&file, 16, 29, 30, 8);                 /* user stack */
    PUT64(&file, 31, 32, 33);                    /* weight, data source, transaction */
    PUT64(&file, 0);                             /* no interrupt registers */
    PUT64(&file, 34, 35, 36, 37);                /* physical address, cgroup, page sizes */
    PUT64(&file, 8, 38);                         /* AUX */
    end_record(&file);
    return file;
}

static void test_every_field_is_read(void **state)
{
    (void)state;
    struct file file = build_sample();
    struct aux_sample s;
    assert_true(aux_sample_parse(&every_field, (struct aux_bytes){file.items, file.count}, &s));
    assert_int_equal(aux_sample_cpumode(&s), PERF_RECORD_MISC_USER);
    assert_int_equal(aux_sample_counter_count(&s), 2);
    const uint64_t pairs[][2] = {
        {s.origin.id, 1},
        {s.ip, 2},
        {(uint64_t)s.origin.pid, 3},
        {(uint64_t)s.origin.tid, 4},
        {s.origin.time, 5},
        {s.addr, 6},
        {s.stream_id, 7},
        {(uint64_t)s.origin.cpu, 8},
        {s.period, 9},
        {aux_sample_counter(&s, 1).value, 14},
        {aux_sample_counter(&s, 1).id, 15},
        {aux_word_at(s.call_chain, 1), 18},
        {s.raw.data[8], 21},
        {s.hw_idx, 22},
        {aux_sample_branch(&s, 0).to, 24},
        {aux_sample_branch(&s, 0).cycles, 25},
        {aux_word_at(s.branch_counters, 0), 26},
        {aux_word_at(s.user_registers.values, 1), 28},
        {aux_word_at(s.user_stack, 1), 30},
        {s.user_stack_used, 8},
        {s.weight, 31},
        {s.data_src, 32},
        {s.transaction, 33},
        {s.interrupt_registers.values.size, 0},
        {s.phys_addr, 34},
        {s.cgroup, 35},
        {s.data_page_size, 36},
        {s.code_page_size, 37},
        {aux_word_at(s.aux, 0), 38},
    };
    for (size_t i = 0; i < AUX_COUNT(pairs); i++)
        assert_int_equal(pairs[i][0], pairs[i][1]);
    free(file.items);
}

static void test_writing_undoes_reading(void **state)
{
    (void)state;
    struct file file = build_sample();
    struct aux_sample sample;
    struct aux_text out = {0};
    assert_true(
        aux_sample_parse(&every_field, (struct aux_bytes){file.items, file.count}, &sample));
    assert_true(aux_sample_append(&sample, &out));
    assert_int_equal(out.count, file.count);
    assert_memory_equal(out.items, file.items, file.count);

    static const uint8_t too_much[1 << 16];
    sample.call_chain = (struct aux_bytes){too_much, sizeof too_much};
    assert_false(aux_sample_append(&sample, &out));
    assert_int_equal(out.count, file.count);
    aux_text_deinit(&out);
    free(file.items);
}

static void test_a_sample_with_empty_fields_can_be_read(void **state)
{
    (void)state;
    struct aux_sample sample = {.origin.attr = &every_field, .code_page_size = 7};
    struct aux_text out = {0};
    assert_true(aux_sample_append(&sample, &out));
    assert_true(aux_sample_parse(&every_field, (struct aux_bytes){(uint8_t *)out.items, out.count},
                                 &sample));
    assert_int_equal(sample.code_page_size, 7);
    aux_text_deinit(&out);
}

static void test_every_cut_is_noticed(void **state)
{
    (void)state;
    struct file file = build_sample();
    struct aux_sample sample;
    for (size_t size = 0; size < file.count; size++)
        assert_false(aux_sample_parse(&every_field, (struct aux_bytes){file.items, size}, &sample));
    free(file.items);
}

static struct aux_error *keep_origin(void *self, const struct aux_record *record)
{
    struct aux_origin *origins = self;
    if (record->type == PERF_RECORD_SAMPLE)
        origins[record->origin.id - 1] = record->origin;
    return NULL;
}

static void test_the_id_index_tells_guests_from_the_host(void **state)
{
    (void)state;
    struct file file = begin_pipe();
    for (int64_t id = 1; id <= 2; id++)
        put_attr_record(&file, (struct event){PERF_SAMPLE_IDENTIFIER, id, false}, 128);
    begin_record(&file, AUX_RECORD_ID_INDEX, 0);
    PUT64(&file, 2, 1, 0, 0, -1, 2, 5, 6, 7, 0, 0, 4000, 3);
    end_record(&file);
    for (int64_t id = 1; id <= 2; id++) {
        begin_record(&file, PERF_RECORD_SAMPLE, 0);
        PUT64(&file, id);
        end_record(&file);
    }
    struct aux_recording *recording;
    struct aux_origin origins[2] = {0};
    assert_null(
        aux_recording_open_memory("x", (struct aux_bytes){file.items, file.count}, &recording));
    assert_null(aux_recording_read(recording, keep_origin, origins));
    assert_true(origins[0].machine_pid == 0 && origins[0].vcpu == -1);
    assert_true(origins[1].machine_pid == 4000 && origins[1].vcpu == 3);
    const struct aux_instance *instance = aux_recording_instance(recording, 2);
    assert_true(instance->queue == 5 && instance->cpu == 6 && instance->tid == 7);
    aux_recording_close(recording);
    free(file.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_field_is_read),
        cmocka_unit_test(test_writing_undoes_reading),
        cmocka_unit_test(test_a_sample_with_empty_fields_can_be_read),
        cmocka_unit_test(test_every_cut_is_noticed),
        cmocka_unit_test(test_the_id_index_tells_guests_from_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
