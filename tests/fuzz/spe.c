/*
 * Arm SPE and Intel BTS. The fields: a job or --itrace's letters, code, a piped perf.data up to the
 * end of an AUXTRACE record, and the trace of that record.
 */
#include "digest.h"

#include "decode/bts/bts.h"
#include "decode/spe/spe.h"

#include <assert.h>

enum {
    SIZE_FROM_END = 40, /* Of an AUXTRACE record. */
    SHORT_STRIDE = 528, /* Past AUX_LOOKAHEAD, and a whole number of BTS records. */
};

/* Where the segments are cut must make no difference, except to SPE that is damaged. */
static void decode_both_ways(struct aux_session_options options)
{
    options.ignore_clock = true; /* Damage to it shows only from one segment to the next. */
    struct aux_session *session = digest_load(&options);
    const struct aux_format *format = session ? session->decoder->format : NULL;
    if (format == &aux_spe_format || format == &aux_bts_format) {
        const struct aux_needs needs = {.runs = true};
        const struct digest count = digest_run(session, (struct aux_needs){0}, NULL);
        const struct digest whole = digest_run(session, needs, NULL);
        struct aux_format cut_often = *format;
        cut_often.sync_stride = SHORT_STRIDE;
        session->decoder->format = &cut_often;
        const struct digest cut = digest_run(session, needs, NULL);
        session->decoder->format = format;
        assert(digest_totals_agree(&count, &whole));
        if (format == &aux_bts_format || !(whole.gaps || session->decoder->snapshots))
            assert(digest_totals_agree(&whole, &cut) && whole.steps == cut.steps);
    }
    aux_session_close(session);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct aux_bytes input = {data, size};
    char *itrace = fuzz_string(&input);
    fuzz_file("code.bin", fuzz_field(&input));
    const struct aux_bytes head = fuzz_field(&input);
    uint8_t *file = malloc(head.size + input.size + 1);
    assert(file);
    memcpy(mempcpy(file, head.data, head.size), input.data, input.size);
    const uint64_t trace_size = htole64(input.size);
    if (head.size >= SIZE_FROM_END)
        memcpy(file + head.size - SIZE_FROM_END, &trace_size, sizeof trace_size);

    const struct aux_session_options options = {.input = "recording",
                                                .source = AUX_SOURCE_MEMORY,
                                                .memory = {file, head.size + input.size},
                                                .search.symfs = "."};
    if (!strcmp(itrace, "dump"))
        fuzz_dump(&options);
    else if (!*itrace)
        decode_both_ways(options);
    else
        fuzz_script(&options, itrace, NULL);
    free(file);
    free(itrace);
    return 0;
}
