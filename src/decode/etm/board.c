#include "decode/etm/board.h"

static bool keep_string(struct aux_arena *arena, const char **string)
{
    if (!*string)
        return true;
    *string = aux_arena_strdup(arena, *string);
    return *string;
}

struct aux_error *aux_etm_board_add(struct aux_etm_board *board,
                                    const struct aux_etm_source *source)
{
    if (board->sources.count == AUX_ETM_MOST_SOURCES)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "the trace has more than %d sources, so its buffers are damaged, "
                                "or are not of formatter frames",
                                AUX_ETM_MOST_SOURCES);
    struct aux_arena *arena = &board->arena;
    struct aux_etm_source *copy = aux_arena_alloc(arena, sizeof *copy);
    AUX_TRY_ALLOC(copy);
    *copy = *source;
    AUX_TRY_ALLOC(keep_string(arena, &copy->name) && keep_string(arena, &copy->type) &&
                  keep_string(arena, &copy->core) && AUX_PUSH(&board->sources, copy));
    if (copy->cpu >= 0 && !aux_etm_source_of_cpu(board, copy->cpu))
        AUX_TRY_ALLOC(aux_table_put(&board->source_of_cpu, (uint32_t)copy->cpu, copy));
    return NULL;
}

struct aux_etm_source *aux_etm_source_of_cpu(const struct aux_etm_board *board, int32_t cpu)
{
    return aux_table_get(&board->source_of_cpu, (uint32_t)cpu);
}

struct aux_etm_source *aux_etm_source_of_id(const struct aux_etm_board *board, uint32_t sink,
                                            uint8_t id)
{
    AUX_EACH (each, &board->sources) {
        struct aux_etm_source *source = *each;
        const bool is_stale = board->has_announced_ids && source->cpu >= 0 && !source->is_announced;
        if (source->id == id && source->sink == sink && !is_stale)
            return source;
    }
    return NULL;
}

struct aux_etm_source *aux_etm_source_of_sink(const struct aux_etm_board *board, uint32_t sink)
{
    AUX_EACH (source, &board->sources)
        if ((*source)->sink == sink)
            return *source;
    return NULL;
}

void aux_etm_board_restart(struct aux_etm_board *board)
{
    board->decoder.no_flow = NULL;
    AUX_EACH (each, &board->sources) {
        struct aux_etm_source *source = *each;
        source->size = source->breaks_seen = 0;
        source->queue = NULL;
    }
    AUX_EACH (sink, &board->sinks)
        if (sink->is_guessed)
            sink->framing = AUX_FRAMING_GUESS;
}

static struct aux_timebase timebase_of(uint64_t frequency)
{
    const uint64_t second = 1000000000;
    if (!frequency || frequency > second << 16)
        return (struct aux_timebase){.mult = 1};
    uint8_t shift = 32;
    while ((second << shift) / frequency > UINT32_MAX)
        shift--;
    return (struct aux_timebase){.mult = (uint32_t)((second << shift) / frequency), .shift = shift};
}

void aux_etm_board_set_clock(struct aux_etm_board *board, uint64_t frequency)
{
    bool timed = board->model && aux_etm_source_has_timestamps(board->model);
    AUX_EACH (source, &board->sources)
        timed |= aux_etm_source_has_timestamps(*source);
    if (timed && !board->ignores_clock)
        board->decoder.timebase = timebase_of(frequency);
}
