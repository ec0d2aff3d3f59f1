#include "decode/etm/coresight.h"

#include "decode/etm/bare.h"
#include "decode/etm/demux.h"
#include "decode/etm/etm.h"
#include "decode/etm/metadata.h"
#include "decode/etm/separate.h"

struct aux_etm_board *aux_etm_board_create(const struct aux_format_setup *setup)
{
    struct aux_etm_board *board = malloc(sizeof *board);
    if (!board)
        return NULL;
    *board = (struct aux_etm_board){
        .decoder = {.format = &aux_coresight_format,
                    .attr = &board->event,
                    .notes = AUX_ETM_NOTES,
                    .bare = !setup->recording,
                    .lacks_references = true},
        .ignores_clock = setup->ignore_clock,
        .trusts_clock = setup->trust_clock,
        .event.attr = {.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CPU,
                       .exclude_guest = true},
    };
    return board;
}

static void destroy(struct aux_decoder *decoder)
{
    struct aux_etm_board *board = aux_etm_board_of(decoder);
    AUX_EACH (source, &board->sources)
        aux_etm_source_close(*source);
    free(board->sources.items);
    free(board->sinks.items);
    aux_table_deinit(&board->source_of_cpu);
    aux_arena_deinit(&board->arena);
    free(board);
}

static struct aux_error *create(const struct aux_format_setup *setup, struct aux_decoder **decoder)
{
    struct aux_etm_board *board = aux_etm_board_create(setup);
    AUX_TRY_ALLOC(board);
    struct aux_error *error =
        setup->recording ? aux_etm_read_metadata(board, setup) : aux_etm_read_options(board, setup);
    if (error)
        destroy(&board->decoder);
    else
        *decoder = &board->decoder;
    return error;
}

static void describe(const struct aux_decoder *decoder, struct aux_text *text)
{
    const struct aux_etm_board *board = (const struct aux_etm_board *)decoder;
    bool has_timestamps = false;
    AUX_EACH (source, &board->sources)
        has_timestamps |= aux_etm_source_has_timestamps(*source);
    aux_text_printf(text, "%zu source%s, %s", board->sources.count,
                    board->sources.count == 1 ? "" : "s",
                    decoder->timebase.mult ? "timestamps"
                    : has_timestamps       ? "timestamps that are not known to be perf's time"
                                           : "no clock");
}

const struct aux_format aux_coresight_format = {
    .type = 3,
    .name = "etm",
    .title = "Arm CoreSight",
    .create = create,
    .destroy = destroy,
    .describe = describe,
    .see_record = aux_etm_see_record,
    .demultiplex = aux_etm_demultiplex,
    .separate = aux_etm_separate,
};
