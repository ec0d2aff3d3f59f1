#include "decode/etm/separate.h"

#include "decode/etm/board.h"
#include "decode/etm/frame.h"

/* `trace` has room for all the data. */
static void visit_ids(const struct aux_decoder *decoder, const struct aux_deformatted *frames,
                      uint8_t *trace, aux_source_visitor *visit, void *self)
{
    for (unsigned id = AUX_FIRST_TRACE_ID; id <= AUX_ID_INHERITED; id++) {
        uint8_t *end = trace;
        for (const struct aux_id_run *run = frames->runs; run < frames->runs + frames->run_count;
             run++)
            if (run->id == id)
                end = mempcpy(end, frames->data + run->start, run[1].start - run->start);
        visit(self, decoder, (struct aux_bytes){trace, (size_t)(end - trace)});
    }
}

/*
 * Trace ids, and whether there are frames, are told only by later records. So the first source
 * stands for all, and the piece of an ETE, whose sink may be a TRBE, is also given as it is.
 */
struct aux_error *aux_etm_separate(struct aux_decoder *decoder, struct aux_bytes piece,
                                   aux_source_visitor *visit, void *self)
{
    const struct aux_etm_board *board = aux_etm_board_of(decoder);
    struct aux_etm_source *source = board->sources.count ? board->sources.items[0] : NULL;
    if (source && !source->decoder)
        AUX_TRY(aux_etm_source_open(source, decoder));
    if (!source || !source->decoder || !piece.size)
        return NULL;
    if (source->protocol == AUX_ETM_ETE)
        visit(self, source->decoder, piece);

    struct aux_deformatted frames = {.data = malloc(2 * piece.size),
                                     .runs =
                                         calloc(aux_max_id_runs(piece.size), sizeof *frames.runs)};
    const bool has_memory = frames.data && frames.runs;
    if (has_memory) {
        aux_deformat((struct aux_bytes){piece.data, piece.size - piece.size % AUX_FRAME_SIZE},
                     &frames);
        visit_ids(source->decoder, &frames, frames.data + piece.size, visit, self);
    }
    free(frames.data);
    free(frames.runs);
    return has_memory ? NULL : aux_error_memory();
}
