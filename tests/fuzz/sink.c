/*
 * A ToPA or ETR buffer in a dump of memory. The fields: the registers, as sink_seeds.py packs them,
 * and the start of a vmcore or a flat image. Pages of filler follow, for its tables to point at.
 */
#include "fuzz.h"

#include "base/cursor.h"
#include "sink/barrier.h"

enum {
    FILLER_SIZE = 16 * AUX_SINK_PAGE
};

enum flag {
    IS_ETR = 1 << 0,
    IS_FLAT_IMAGE = 1 << 1,
    SINGLE_RANGE_OR_FULL = 1 << 2,
    HAS_START_OR_CATU = 1 << 3,
    IS_SCATTERED = 1 << 4,
};

static struct aux_dump_options take_registers(struct aux_cursor in)
{
    const uint8_t flags = aux_cursor_u8(&in);
    struct aux_dump_options dump = {.has_memory_base = flags & IS_FLAT_IMAGE};
    dump.memory_base = aux_cursor_u64(&in);
    if (flags & IS_ETR) {
        dump.has_etr_base = dump.has_etr_size = dump.has_etr_write_pointer = true;
        dump.has_etr_catu = flags & HAS_START_OR_CATU;
        dump.etr_is_scattered = flags & IS_SCATTERED;
        dump.etr.full = flags & SINGLE_RANGE_OR_FULL;
        dump.etr.base = aux_cursor_u64(&in);
        dump.etr.write_pointer = aux_cursor_u64(&in);
        dump.etr.catu_table = aux_cursor_u64(&in);
        dump.etr.size = aux_cursor_u64(&in);
    } else {
        dump.has_output_base = dump.has_output_mask = true;
        dump.output.single_range = flags & SINGLE_RANGE_OR_FULL;
        dump.output.has_start = flags & HAS_START_OR_CATU;
        dump.output.base = aux_cursor_u64(&in);
        dump.output.mask_ptrs = aux_cursor_u64(&in);
        dump.output.start = aux_cursor_u64(&in);
    }
    return dump;
}

static const char *write_dump(struct aux_bytes start)
{
    uint8_t *dump = malloc(start.size + FILLER_SIZE);
    if (!dump)
        abort();
    memcpy(dump, start.data, start.size);
    memset(dump + start.size, 0x55, FILLER_SIZE);
    const char *path = fuzz_file("dump", (struct aux_bytes){dump, start.size + FILLER_SIZE});
    free(dump);
    return path;
}

/* ASan does not see past the end of a mapping. The trace must be of the dump, and no larger. */
static void check_trace(const struct aux_session *session)
{
    size_t size = 0;
    AUX_EACH (range, &session->raw_trace) {
        if (range->data == aux_barrier_frame)
            continue;
        size += range->size;
        if (!range->size || size > session->raw.size ||
            !aux_bytes_hold(session->raw, range->data) ||
            !aux_bytes_hold(session->raw, range->data + range->size - 1))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct aux_bytes input = {data, size};
    struct aux_session_options options = {.dump =
                                              take_registers(aux_cursor_over(fuzz_field(&input)))};
    options.raw_format = options.dump.has_etr_write_pointer ? "etm" : "pt";
    if (!fuzz_succeeds(aux_raw_check_options(&options.dump, options.raw_format)))
        return 0;
    options.input = write_dump(input);
    struct aux_session *session;
    if (fuzz_succeeds(aux_session_open(&options, &session))) {
        check_trace(session);
        aux_session_close(session);
    }
    return 0;
}
