/*
 * CoreSight trace. The fields: a job or --itrace's letters, --framing, registers as words, code,
 * and a bare buffer or a perf.data. Three more make it a snapshot: its index, a core and a source.
 */
#include "digest.h"

#include "decode/etm/board.h"
#include "decode/etm/coresight.h"
#include "decode/etm/etm.h"
#include "decode/etm/frame.h"
#include "decode/etm/walker.h"

#include <assert.h>

enum {
    CODE_ADDRESS = 0x401000
};

static void deformat_both_ways(struct aux_bytes frames)
{
    frames.size -= frames.size % AUX_FRAME_SIZE;
    struct aux_deformatted results[2];
    for (size_t i = 0; i < AUX_COUNT(results); i++) {
        results[i].data = malloc(frames.size + 1);
        results[i].runs = calloc(aux_max_id_runs(frames.size), sizeof(struct aux_id_run));
        assert(results[i].data && results[i].runs);
        (i ? aux_deformat_plain : aux_deformat)(frames, &results[i]);
    }
    const struct aux_deformatted fast = results[0], plain = results[1];
    assert(fast.run_count == plain.run_count);
    for (size_t i = 0; i <= fast.run_count; i++)
        assert(fast.runs[i].start == plain.runs[i].start && fast.runs[i].id == plain.runs[i].id);
    assert(!memcmp(fast.data, plain.data, fast.runs[fast.run_count].start));
    for (size_t i = 0; i < AUX_COUNT(results); i++) {
        free(results[i].data);
        free(results[i].runs);
    }
}

static bool walk_plainly(void *walker)
{
    ((struct aux_etm_walker *)walker)->is_plain = true;
    return aux_etm_walk(walker);
}

/* `format` must outlast the board. */
static void forbid_fast_paths(const struct aux_etm_board *board, struct aux_format *format)
{
    AUX_EACH (source, &board->sources) {
        struct aux_decoder *decoder = (*source)->decoder;
        if (decoder && decoder->format->walk == aux_etm_walk) {
            *format = *decoder->format;
            format->walk = walk_plainly;
            decoder->format = format;
        }
    }
}

static bool selects_all(const void *self, const struct aux_context *context)
{
    (void)self;
    (void)context;
    return true;
}

static void walk_every_way(const struct aux_session_options *options, bool edges)
{
    struct aux_session *session = digest_load(options);
    struct aux_format plain_format;
    if (session && session->decoder->format == &aux_coresight_format) {
        struct aux_tally_terms terms = {.selects = selects_all};
        struct aux_tally *tally = edges ? aux_tally_create(&terms) : NULL;
        const struct digest count = digest_run(session, (struct aux_needs){.edges = tally}, tally);
        aux_tally_destroy(tally);
        const struct digest fast = digest_run(session, (struct aux_needs){.runs = true}, NULL);
        forbid_fast_paths(aux_etm_board_of(session->decoder), &plain_format);
        const struct digest plain = digest_run(session, (struct aux_needs){.runs = true}, NULL);
        assert(digest_totals_agree(&count, &plain));
        assert(digest_totals_agree(&fast, &plain) && fast.steps == plain.steps);
        /* A recording's times are held back by the batch. */
        assert(fast.times == plain.times || session->recording);
    }
    aux_session_close(session);
}

static void spell_registers(struct aux_bytes words, struct aux_text *text)
{
    static const enum aux_etm_register order[] = {AUX_TRCCONFIGR, AUX_TRCIDR8, AUX_TRCIDR0,
                                                  AUX_TRCIDR1,    AUX_TRCIDR2, AUX_TRCDEVARCH,
                                                  AUX_TRCTRACEIDR};
    for (size_t i = 0; i < AUX_MIN(AUX_COUNT(order), words.size / sizeof(uint32_t)); i++)
        aux_text_printf(text, "%s=%u,", aux_etm_register_name(order[i]),
                        (unsigned)aux_load_le(words.data + i * sizeof(uint32_t), sizeof(uint32_t)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct aux_bytes input = {data, size};
    char *itrace = fuzz_string(&input);
    char *framing = fuzz_string(&input);
    struct aux_text registers = {0};
    spell_registers(fuzz_field(&input), &registers);
    struct aux_image image = {fuzz_file("code.bin", fuzz_field(&input)), CODE_ADDRESS};
    const struct aux_bytes trace = fuzz_field(&input);
    struct aux_session_options options = {.input = fuzz_file("trace.bin", trace)};
    if (input.size) {
        options.input = fuzz_file("snapshot.ini", fuzz_field(&input));
        fuzz_file("core.ini", fuzz_field(&input));
        fuzz_file("unit.ini", input);
    } else if (trace.size >= strlen("PERF") && !memcmp(trace.data, "PERF", strlen("PERF"))) {
        options.search.symfs = ".";
    } else {
        options.raw_format = "etm";
        options.images.items = &image;
        options.images.count = 1;
        options.registers = aux_text_string(&registers);
        options.framing = *framing ? framing : NULL;
    }

    /* One job for each input, since sessions are what costs time. */
    if (!strcmp(itrace, "dump")) {
        deformat_both_ways(trace);
        fuzz_dump(&options);
    } else if (!strcmp(itrace, "info")) {
        fuzz_info(&options);
    } else if (!*itrace || !strcmp(itrace, "edges")) {
        walk_every_way(&options, *itrace);
    } else {
        fuzz_script(&options, itrace, "+flags,+synth");
    }
    aux_text_deinit(&registers);
    free(framing);
    free(itrace);
    return 0;
}
