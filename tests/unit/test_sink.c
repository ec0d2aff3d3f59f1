/* The writing side, against a plain model, and against the manuals' bit layouts. */
#include "sink/dump.h"
#include "sink/shared.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    PAGE = AUX_SINK_PAGE,
    HEAD = 0x400,
    TAIL = 0x408,
    TABLES = 0x1000,
    DATA = 0x10000,
    MOST_PAGES = 1100, /* More than one table of any kind holds. */
    WINDOW_SIZE = DATA + (MOST_PAGES + 16) * PAGE,
    SEEDS = 40,
};

/* The same memory at two addresses, as two processes would have it. The sink is at its start. */
struct rig {
    struct aux_window writer, reader;
    struct aux_shared_sink *shared;
    struct aux_sink *sink;
    struct aux_sink_setup setup;
    uint64_t pages[MOST_PAGES];
    uint64_t random;
};

static struct aux_window map_window(int file)
{
    void *data = mmap(NULL, WINDOW_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    assert_ptr_not_equal(data, MAP_FAILED);
    return (struct aux_window){data, WINDOW_SIZE};
}

static int create_rig(void **state)
{
    struct rig *rig = test_calloc(1, sizeof *rig);
    const int file = memfd_create("sink", 0);
    assert_int_equal(ftruncate(file, WINDOW_SIZE), 0);
    rig->writer = map_window(file);
    rig->reader = map_window(file);
    close(file);
    rig->shared = (struct aux_shared_sink *)rig->writer.data;
    rig->sink = &rig->shared->sink;
    *state = rig;
    return 0;
}

static int destroy_rig(void **state)
{
    struct rig *rig = *state;
    munmap(rig->writer.data, WINDOW_SIZE);
    munmap(rig->reader.data, WINDOW_SIZE);
    test_free(rig);
    return 0;
}

static uint64_t below(struct rig *rig, uint64_t limit)
{
    rig->random = rig->random * 6364136223846793005u + 1442695040888963407u;
    return (rig->random >> 33) % limit;
}

static struct aux_sink_setup plain_setup(enum aux_sink_kind kind, uint64_t pages)
{
    return (struct aux_sink_setup){.kind = kind,
                                   .size = pages * PAGE,
                                   .data = DATA,
                                   .tables = TABLES,
                                   .head = HEAD,
                                   .tail = TAIL};
}

/* Through the other mapping, which shows up any pointer that the sink might keep. */
static void start(struct rig *rig, struct aux_sink_setup setup)
{
    rig->setup = setup;
    assert_null(
        aux_shared_sink_init((struct aux_shared_sink *)rig->reader.data, rig->reader, &setup));
}

static void set_tail(struct rig *rig, uint64_t tail)
{
    atomic_store((_Atomic uint64_t *)(rig->writer.data + TAIL), tail);
}

static uint64_t head_of(const struct rig *rig)
{
    return atomic_load((_Atomic uint64_t *)(rig->writer.data + HEAD));
}

static uint64_t word(const struct rig *rig, uint64_t address, size_t size)
{
    return aux_load_le(rig->reader.data + address, size);
}

/* The model: what byte n of the trace is, and where it lies. It is never 0. */
static uint8_t byte_at(uint64_t position)
{
    return (uint8_t)((position * 0x9e3779b97f4a7c15u) >> 56 | 1);
}

static uint64_t address_of(const struct rig *rig, uint64_t position)
{
    const uint64_t offset = position % rig->setup.size;
    return rig->setup.pages ? rig->pages[offset / PAGE] + offset % PAGE : rig->setup.data + offset;
}

static void fill(uint8_t *data, uint64_t position, size_t size)
{
    for (size_t i = 0; i < size; i++)
        data[i] = byte_at(position + i);
}

static void check_ring(const struct rig *rig, uint64_t from, uint64_t to)
{
    for (uint64_t at = from; at < to; at++)
        if (rig->writer.data[address_of(rig, at)] != byte_at(at))
            fail_msg("byte %llu is wrong in the ring", (unsigned long long)at);
}

static size_t write_bytes(struct rig *rig, size_t size, bool *wake)
{
    uint8_t *bytes = test_malloc(size + 1);
    fill(bytes, head_of(rig), size);
    const size_t written = aux_sink_write(rig->sink, rig->writer, bytes, size, wake);
    test_free(bytes);
    return written;
}

static bool is_pt(enum aux_sink_kind kind)
{
    return kind == AUX_SINK_TOPA || kind == AUX_SINK_SINGLE_RANGE;
}

/* The registers and the memory must give the last lap of the trace. */
static void check_dump(const struct rig *rig)
{
    struct aux_memory memory = {0};
    assert_true(aux_memory_add(&memory, 0, (struct aux_bytes){rig->reader.data, WINDOW_SIZE}));
    aux_memory_seal(&memory);
    struct aux_ranges ranges = {0};
    const uint64_t head = head_of(rig);
    size_t first = 0;
    if (is_pt(rig->setup.kind)) {
        const struct aux_pt_output output = aux_sink_pt_output(rig->sink, rig->reader);
        assert_null(aux_pt_output_read(&memory, &output, &ranges));
    } else {
        const struct aux_etr_output output = aux_sink_etr_output(rig->sink, rig->reader);
        assert_null(aux_etr_output_read(&memory, &output, &ranges));
        first = head >= rig->setup.size; /* The barrier. */
    }
    uint64_t at = head - AUX_MIN(head, rig->setup.size);
    for (size_t i = first; i < ranges.count; i++)
        for (size_t j = 0; j < ranges.items[i].size; j++, at++)
            if (ranges.items[i].data + j != rig->reader.data + address_of(rig, at))
                fail_msg("byte %llu is wrong in the dump", (unsigned long long)at);
    assert_int_equal(at, head);
    free(ranges.items);
    aux_memory_deinit(&memory);
}

/* Leaves runs of pages together, so that ToPA regions differ in size. */
static void scatter(struct rig *rig, struct aux_sink_setup *setup)
{
    const uint64_t count = setup->size / PAGE;
    for (uint64_t i = 0; i < count; i++)
        rig->pages[i] = setup->data + i * PAGE;
    for (uint64_t swaps = below(rig, count); swaps; swaps--) {
        const uint64_t a = below(rig, count), b = below(rig, count), page = rig->pages[a];
        rig->pages[a] = rig->pages[b];
        rig->pages[b] = page;
    }
    setup->pages = rig->pages;
}

static void start_random(struct rig *rig, enum aux_sink_kind kind, bool snapshot, uint64_t seed)
{
    rig->random = seed * 10 + (uint64_t)kind * 2 + snapshot;
    struct aux_sink_setup setup = plain_setup(kind, seed ? 2 + below(rig, 20) : MOST_PAGES);
    setup.snapshot = snapshot;
    setup.watermark = below(rig, 2) * below(rig, setup.size);
    setup.max_region = seed ? PAGE * below(rig, 9) : PAGE;
    if (kind == AUX_SINK_SINGLE_RANGE)
        setup.size = (uint64_t)PAGE << below(rig, 5);
    else
        setup.data += PAGE * below(rig, 16);
    if (aux_sink_table_size(kind, setup.size) && below(rig, 3))
        scatter(rig, &setup);
    start(rig, setup);
}

/* Often to the very end of a page, or a byte to either side. */
static size_t random_size(struct rig *rig)
{
    const size_t size = below(rig, 2) ? below(rig, rig->setup.size / 2) : below(rig, 40);
    return below(rig, 2) ? size
                         : size / PAGE * PAGE + PAGE - head_of(rig) % PAGE + below(rig, 3) - 1;
}

static void write_in_place(struct rig *rig, size_t wanted)
{
    const uint64_t head = head_of(rig);
    const struct aux_sink_room room = aux_sink_room(rig->sink, rig->writer, wanted);
    assert_in_range(room.size, 0, wanted);
    const size_t size = below(rig, room.size + 1);
    fill(room.data, head, size);
    assert_int_equal(head_of(rig), head);
    aux_sink_commit(rig->sink, rig->writer, size);
    assert_int_equal(head_of(rig), head + size);
}

/* What a killed writer leaves: anything at all in the part that is derived. */
static void take_over(struct rig *rig)
{
    memset(&rig->sink->region, 0xee, sizeof *rig->sink - offsetof(struct aux_sink, region));
    aux_sink_resume(rig->sink, rig->writer);
}

static void write_or_stop(struct rig *rig, size_t size, uint64_t tail)
{
    const uint64_t head = head_of(rig), space = tail + rig->setup.size - head;
    const bool asked = below(rig, 2), fits = asked && aux_sink_fits(rig->sink, rig->writer, size);
    bool wake = false;
    const size_t written = write_bytes(rig, size, &wake);
    assert_int_equal(head_of(rig), head + written);
    assert_true(!asked || fits == (written == size));
    const uint64_t region =
        AUX_MAX(rig->setup.max_region ? rig->setup.max_region : rig->setup.size / 8, PAGE);
    const uint64_t slack = rig->setup.kind == AUX_SINK_TOPA ? region - 1 : 0;
    assert_in_range(written, AUX_MIN(size, space - AUX_MIN(space, slack)), AUX_MIN(size, space));
    assert_true(wake || written == size || !written);
}

static void run_with_reader(struct rig *rig)
{
    uint64_t tail = 0;
    while (head_of(rig) < 2 * rig->setup.size + PAGE) {
        const uint64_t choice = below(rig, 10);
        if (choice < 5) {
            write_or_stop(rig, random_size(rig), tail);
        } else if (choice < 7) {
            write_in_place(rig, random_size(rig));
        } else if (choice < 9) {
            const uint64_t taken =
                below(rig, 2) ? head_of(rig) - tail : below(rig, head_of(rig) - tail + 1);
            check_ring(rig, tail, tail + taken);
            set_tail(rig, tail += taken);
        } else {
            take_over(rig);
        }
        assert_in_range(head_of(rig), tail, tail + rig->setup.size);
    }
    check_ring(rig, tail, head_of(rig));
    check_dump(rig);
}

static void test_no_unread_byte_is_overwritten(void **state)
{
    for (enum aux_sink_kind kind = 0; kind <= AUX_SINK_ETR_CATU; kind++)
        for (uint64_t seed = 0; seed < SEEDS && kind != AUX_SINK_SINGLE_RANGE; seed++) {
            start_random(*state, kind, false, seed);
            run_with_reader(*state);
        }
}

static void run_snapshot(struct rig *rig, bool check_each_step)
{
    const uint64_t ring = rig->setup.size;
    while (head_of(rig) < 2 * ring) {
        bool wake = false;
        const size_t size = random_size(rig);
        assert_int_equal(write_bytes(rig, size, &wake), size);
        assert_false(wake);
        assert_int_equal(aux_sink_oldest(rig->sink), AUX_MAX(head_of(rig), ring) - ring);
        if (!below(rig, 4))
            take_over(rig);
        if (check_each_step && !below(rig, 3))
            check_dump(rig);
    }
    check_dump(rig);

    const struct aux_sink_room room = aux_sink_room(rig->sink, rig->writer, 100);
    memset(room.data, 0, room.size);
    assert_int_equal(aux_sink_oldest(rig->sink), head_of(rig) - ring + room.size);
    check_ring(rig, aux_sink_oldest(rig->sink), head_of(rig));
}

static void test_a_snapshot_holds_the_last_lap(void **state)
{
    for (enum aux_sink_kind kind = 0; kind <= AUX_SINK_ETR_CATU; kind++)
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            start_random(*state, kind, true, seed);
            run_snapshot(*state, seed > 0);
        }
}

static void test_half_of_a_drained_ring_always_fits(void **state)
{
    struct rig *rig = *state;
    for (uint64_t pages = 2; pages < 40; pages++) {
        start(rig, plain_setup(AUX_SINK_TOPA, pages));
        for (bool wake; head_of(rig) < 2 * rig->setup.size; set_tail(rig, head_of(rig))) {
            assert_true(aux_sink_fits(rig->sink, rig->writer, rig->setup.size / 2));
            write_bytes(rig, PAGE - 1, &wake);
        }
    }
}

#define ASSERT_TOPA(rig, ...)                                                                      \
    do {                                                                                           \
        const uint64_t entries[] = {__VA_ARGS__};                                                  \
        for (size_t i = 0; i < AUX_COUNT(entries); i++)                                            \
            assert_int_equal(word(rig, TABLES + 8 * i, 8), entries[i]);                            \
    } while (0)

/* In an entry, END is 0x1, INT 0x4 and STOP 0x10, and each 0x40 doubles the size. */
static void test_topa_marks_follow_the_reader(void **state)
{
    struct rig *rig = *state;
    struct aux_sink_setup setup = plain_setup(AUX_SINK_TOPA, 8);
    setup.data = 0x11000;
    setup.max_region = 0x4000;
    setup.watermark = 0x2000;
    start(rig, setup);
    ASSERT_TOPA(rig, 0x11000, 0x12044, 0x14080, 0x18014, 0x1001);

    bool wake = false;
    assert_int_equal(write_bytes(rig, 0x2fff, &wake), 0x2fff);
    assert_false(wake);
    assert_int_equal(aux_sink_pt_output(rig->sink, rig->writer).mask_ptrs, 0x00001fff000000ff);
    assert_int_equal(write_bytes(rig, 1, &wake), 1);
    assert_true(wake);
    ASSERT_TOPA(rig, 0x11000, 0x12040, 0x14084, 0x18014, 0x1001);

    assert_int_equal(write_bytes(rig, 0x6000, &wake), 0x5000);
    set_tail(rig, 0xfff);
    assert_false(aux_sink_fits(rig->sink, rig->writer, 1));
    set_tail(rig, 0x6fff);
    assert_false(aux_sink_fits(rig->sink, rig->writer, 0x3001));
    assert_true(aux_sink_fits(rig->sink, rig->writer, 0x3000));
    ASSERT_TOPA(rig, 0x11004, 0x12054, 0x14080, 0x18000, 0x1001);

    rig->sink->snapshot = true;
    take_over(rig);
    ASSERT_TOPA(rig, 0x11000, 0x12040, 0x14080, 0x18000, 0x1001);
}

static void test_tables_are_chained_as_the_manuals_say(void **state)
{
    struct rig *rig = *state;
    struct aux_sink_setup setup = plain_setup(AUX_SINK_TOPA, 512);
    setup.snapshot = true;
    setup.max_region = PAGE;
    start(rig, setup);
    assert_int_equal(word(rig, 0x1ff0, 8), 0x20e000);
    assert_int_equal(word(rig, 0x1ff8, 8), 0x2001);
    assert_int_equal(word(rig, 0x2000, 8), 0x20f000);
    assert_int_equal(word(rig, 0x2008, 8), 0x1001);

    start(rig, plain_setup(AUX_SINK_ETR_SG, 1024));
    assert_int_equal(word(rig, 0x1000, 4), 0x102);
    assert_int_equal(word(rig, 0x1ffc, 4), 0x40f1);
    start(rig, plain_setup(AUX_SINK_ETR_SG, 1025));
    assert_int_equal(word(rig, 0x1ffc, 4), 0x23);
    assert_int_equal(word(rig, 0x2000, 4), 0x40f2);
    assert_int_equal(word(rig, 0x2004, 4), 0x4101);

    start(rig, plain_setup(AUX_SINK_ETR_CATU, 257));
    const uint64_t catu[][2] = {{0x1000, 0x10001}, {0x17f8, 0x10f001}, {0x1ff0, 0},
                                {0x1ff8, 0x2001},  {0x2000, 0x110001}, {0x2008, 0},
                                {0x2ff0, 0x1001},  {0x2ff8, 0}};
    for (size_t i = 0; i < AUX_COUNT(catu); i++)
        assert_int_equal(word(rig, catu[i][0], 8), catu[i][1]);
}

static void test_an_etr_interrupts_at_the_watermark(void **state)
{
    struct rig *rig = *state;
    struct aux_sink_setup setup = plain_setup(AUX_SINK_ETR_FLAT, 1);
    setup.watermark = 1000;
    start(rig, setup);
    for (uint64_t head = 1; head <= PAGE; head++) {
        bool wake = false;
        assert_int_equal(write_bytes(rig, 1, &wake), 1);
        assert_int_equal(wake, head % 1000 == 0 || head == PAGE);
    }
}

static void assert_refused(struct rig *rig, struct aux_sink_setup setup, const char *words)
{
    struct aux_error *error = aux_sink_init(rig->sink, rig->writer, &setup);
    assert_non_null(error);
    assert_non_null(strstr(error->message, words));
    aux_error_destroy(error);
}

static void test_impossible_sinks_are_refused(void **state)
{
    struct rig *rig = *state;
    assert_refused(rig, plain_setup(AUX_SINK_ETR_FLAT, 0), "whole pages");
    assert_refused(rig, plain_setup(AUX_SINK_TOPA, 1), "two pages");
    assert_refused(rig, plain_setup(AUX_SINK_TOPA, 2 * MOST_PAGES), "within its memory");
    struct aux_sink_setup setup = plain_setup(AUX_SINK_SINGLE_RANGE, 32);
    assert_refused(rig, setup, "snapshots only");
    setup.snapshot = true;
    assert_refused(rig, setup, "aligned to its size");
    setup.pages = rig->pages;
    assert_refused(rig, setup, "need tables");
    setup.kind = AUX_SINK_ETR_SG;
    assert_refused(rig, setup, "address 0");
    setup.head = 4;
    assert_refused(rig, setup, "head at 0x4");
}

static void test_sources_are_counted_once(void **state)
{
    struct rig *rig = *state;
    start(rig, plain_setup(AUX_SINK_ETR_SG, 4));
    assert_int_equal(aux_shared_sink_attach(rig->shared, rig->writer, 0x10), 1);
    assert_int_equal(aux_shared_sink_attach(rig->shared, rig->writer, 0x6f), 2);
    assert_int_equal(aux_shared_sink_attach(rig->shared, rig->writer, 0x10), 2);
    assert_int_equal(aux_shared_sink_detach(rig->shared, rig->writer, 0x10), 1);
    assert_int_equal(aux_shared_sink_detach(rig->shared, rig->writer, 0x10), 1);
    assert_int_equal(aux_shared_sink_detach(rig->shared, rig->writer, 0x6f), 0);
}

/* Writes until it is killed, or its parent is gone. */
static pid_t start_source(struct rig *rig, size_t batch)
{
    const pid_t parent = getpid(), child = fork();
    assert_true(child >= 0);
    if (child)
        return child;
    while (getppid() == parent) {
        struct aux_sink *sink = aux_shared_sink_lock(rig->shared, rig->writer);
        const struct aux_sink_room room = aux_sink_room(sink, rig->writer, batch);
        fill(room.data, head_of(rig), room.size);
        aux_sink_commit(sink, rig->writer, room.size);
        aux_shared_sink_unlock(rig->shared);
        if (!room.size)
            usleep(100);
    }
    _exit(1);
}

static void kill_source(pid_t source)
{
    assert_int_equal(kill(source, SIGKILL), 0);
    assert_int_equal(waitpid(source, NULL, 0), source);
}

static void test_sources_may_be_killed_at_any_time(void **state)
{
    struct rig *rig = *state;
    start(rig, plain_setup(AUX_SINK_TOPA, 64));
    uint64_t tail = 0;
    const pid_t survivor = start_source(rig, 777);
    for (int round = 0; round < 30; round++) {
        const pid_t victim = start_source(rig, 1 + below(rig, 5000));
        for (const uint64_t goal = head_of(rig) + below(rig, 400000); tail < goal; usleep(50)) {
            const uint64_t head = head_of(rig);
            check_ring(rig, tail, head);
            set_tail(rig, tail = head);
        }
        kill_source(victim);
    }
    kill_source(survivor);
    check_ring(rig, tail, head_of(rig));
}

static void test_the_lock_of_a_dead_source_is_recovered(void **state)
{
    struct rig *rig = *state;
    start(rig, plain_setup(AUX_SINK_ETR_CATU, 4));
    const pid_t child = fork();
    if (!child) {
        /* Dies in the middle of a commit: the head has left the region, and nothing else has. */
        aux_shared_sink_lock(rig->shared, rig->writer);
        fill(aux_sink_room(rig->sink, rig->writer, PAGE).data, 0, PAGE);
        atomic_store((_Atomic uint64_t *)(rig->writer.data + HEAD), PAGE);
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    bool wake;
    aux_shared_sink_lock(rig->shared, rig->writer);
    assert_int_equal(write_bytes(rig, 5000, &wake), 5000);
    aux_shared_sink_unlock(rig->shared);
    check_ring(rig, 0, PAGE + 5000);
    assert_int_equal(aux_shared_sink_attach(rig->shared, rig->writer, 1), 1);
}

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, create_rig, destroy_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(test_no_unread_byte_is_overwritten),
        RIG_TEST(test_a_snapshot_holds_the_last_lap),
        RIG_TEST(test_half_of_a_drained_ring_always_fits),
        RIG_TEST(test_topa_marks_follow_the_reader),
        RIG_TEST(test_tables_are_chained_as_the_manuals_say),
        RIG_TEST(test_an_etr_interrupts_at_the_watermark),
        RIG_TEST(test_impossible_sinks_are_refused),
        RIG_TEST(test_sources_are_counted_once),
        RIG_TEST(test_sources_may_be_killed_at_any_time),
        RIG_TEST(test_the_lock_of_a_dead_source_is_recovered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
