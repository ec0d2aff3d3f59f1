/* An address space, against a plain record of who held each address in each epoch. */
#include "machine/space.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    ADDRESSES = 2048,
    CHANGES = 200,
    BINARIES = 7,
};

struct cell {
    const struct aux_binary *binary; /* NULL if it is free. */
    uint64_t file_offset;
};

struct history {
    struct aux_catalog catalog;
    struct aux_space space;
    struct cell cells[CHANGES + 1][ADDRESSES]; /* By epoch. */
    uint64_t random;
};

static uint64_t below(struct history *history, uint64_t bound)
{
    history->random = history->random * UINT64_C(6364136223846793005) + 1;
    return (history->random >> 33) % bound;
}

static void change(struct history *history, uint64_t start, uint64_t size, bool maps)
{
    const struct aux_wanted_file wanted = {.path = "/lib", .start = below(history, BINARIES)};
    struct aux_catalog *catalog = &history->catalog;
    const struct aux_region *region = aux_catalog_region(
        catalog, (struct aux_region){aux_catalog_binary(catalog, &wanted), .size = size});
    struct aux_space *space = &history->space;
    const size_t before = space->epochs.count;
    assert_true(maps ? aux_space_map(space, AUX_MAPPED, catalog, 0, start, region)
                     : aux_space_unmap(space, AUX_MAPPED, catalog, 0, start, start + size));
    struct cell *cells = history->cells[space->epochs.count];
    memmove(cells, history->cells[before], sizeof history->cells[0]);
    for (uint64_t i = 0; i < size; i++)
        cells[start + i] = (struct cell){maps ? region->binary : NULL, i};
}

static void expect(const struct history *history, uint32_t epoch, uint64_t address,
                   struct cell cell)
{
    const struct aux_mapping *found = aux_space_find(&history->space, epoch, address);
    assert_ptr_equal(found ? found->region->binary : NULL, cell.binary);
    if (found)
        assert_int_equal(found->region->file_offset + address - found->start, cell.file_offset);
}

static void check(struct history *history)
{
    assert_true(aux_space_freeze(&history->space, &history->catalog));
    for (uint64_t address = 0; address < ADDRESSES; address += 3) {
        struct cell next = {0}, last = {0};
        for (size_t epoch = history->space.epochs.count + 1; epoch--;) {
            if (history->cells[epoch][address].binary)
                next = history->cells[epoch][address];
            if (!last.binary)
                last = next;
            expect(history, (uint32_t)epoch, address, next);
        }
        expect(history, AUX_ANY_EPOCH, address, last);
    }
}

static void test_each_epoch_finds_its_own_mapping(void **state)
{
    (void)state;
    struct history *history = calloc(1, sizeof *history);
    assert_non_null(history);
    /* An odd stride comes to each address once, in an order that splits the runs. */
    for (uint64_t i = 0; i < ADDRESSES - 100; i++)
        change(history, i * 1237 % ADDRESSES, 1, true);
    check(history);
    assert_null(history->space.layers[AUX_MAPPED].atlas.tree);

    for (unsigned i = 0; i < CHANGES; i++) {
        const uint64_t size = 1 + below(history, i % 16 == 15 ? ADDRESSES / 2 : 20);
        change(history, below(history, ADDRESSES - size), size, below(history, 4));
        if (i == 12 || i == CHANGES - 1)
            check(history);
    }
    assert_non_null(history->space.layers[AUX_MAPPED].atlas.tree);
    aux_space_deinit(&history->space);
    aux_catalog_deinit(&history->catalog);
    free(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_each_epoch_finds_its_own_mapping)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
