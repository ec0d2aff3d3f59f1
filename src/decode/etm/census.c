#include "decode/etm/census.h"

#include "decode/etm/bare.h"
#include "decode/etm/frame.h"

#include <inttypes.h>

enum {
    /* Bytes that are not frames give a hundred trace ids. */
    MOST_NAMED = 6
};

/* Why a source's trace is not decoded, or NULL if it is. */
static const char *excuse_of(const struct aux_etm_source *source)
{
    if (source->decoder)
        return source->decoder->no_flow;
    if (source->protocol == AUX_ETM_NO_FLOW)
        return source->type ? "it carries no program flow" : "--registers gives another trace id";
    if (source->protocol != AUX_ETM_UNKNOWN)
        return "it needs OpenCSD; install libopencsd-dev, and build with -Dopencsd=enabled";
    return "it is of a kind that we cannot decode";
}

static bool is_stranger(const struct aux_etm_source *source)
{
    return source->protocol == AUX_ETM_UNKNOWN && !source->type && source->cpu < 0;
}

static bool note_strangers(const struct aux_etm_board *board, struct aux_queues *queues)
{
    struct aux_text names = {0};
    size_t count = 0;
    uint64_t size = 0;
    AUX_EACH (source, &board->sources) {
        if (!is_stranger(*source))
            continue;
        size += (*source)->size;
        if (count++ < MOST_NAMED)
            aux_text_printf(&names, "%s%s", names.count ? ", " : "", (*source)->name);
    }
    if (count > MOST_NAMED)
        aux_text_printf(&names, " and %zu more, so those may not be frames", count - MOST_NAMED);
    const bool noted = !count || aux_queues_note(queues,
                                                 "skipped %" PRIu64 " bytes from unknown sources, "
                                                 "which the input does not describe: %s",
                                                 size, aux_text_string(&names));
    const bool failed = names.failed;
    aux_text_deinit(&names);
    return noted && !failed;
}

static bool add_entry(const struct aux_etm_source *source, struct aux_queues *queues)
{
    struct aux_text text = {0};
    aux_etm_source_describe(source, &text);
    const struct aux_source_entry entry = {
        .name = source->name,
        .settings = aux_arena_strdup(&queues->copies, aux_text_string(&text)),
        .size = source->size,
        .cpu = source->cpu,
        .id = source->id,
    };
    const bool added = !text.failed && entry.settings && AUX_PUSH(&queues->sources, entry);
    aux_text_deinit(&text);
    const char *excuse = added && source->size && !is_stranger(source) ? excuse_of(source) : NULL;
    if (!excuse)
        return added;
    return aux_queues_note(queues, "skipped %" PRIu64 " bytes from %s (%s): %s", source->size,
                           source->name, entry.settings, excuse);
}

static bool is_decodable(const struct aux_stream *stream)
{
    return stream->size && !stream->decoder->no_flow;
}

static bool has_sync(const struct aux_queue *queue)
{
    AUX_EACH (each, &queue->streams) {
        const struct aux_stream *stream = *each;
        if (is_decodable(stream) &&
            aux_stream_find_sync(stream, stream->decoder, 0, stream->size) < stream->size)
            return true;
    }
    return false;
}

/* A queue of snapshots with no sync point at all has a gap, though any one of them is excused. */
static void demand_sync(const struct aux_queue *queue)
{
    AUX_EACH (stream, &queue->streams)
        if (is_decodable(*stream)) {
            (*stream)->starts_anywhere = false;
            return;
        }
}

static bool note_ids(const struct aux_etm_board *board, struct aux_queues *queues)
{
    struct aux_text ids = {0};
    size_t unsynced = 0;
    for (unsigned id = AUX_FIRST_TRACE_ID; id <= AUX_LAST_TRACE_ID; id++) {
        const struct aux_etm_source *source = aux_etm_source_of_id(board, 0, (uint8_t)id);
        if (source && (!source->queue || has_sync(source->queue) || unsynced++ < MOST_NAMED))
            aux_text_printf(&ids, "%s 0x%02x (%" PRIu64 " bytes)", ids.count ? "," : "", id,
                            source->size);
    }
    if (unsynced > MOST_NAMED)
        aux_text_printf(&ids, " and %zu more with no sync point", unsynced - MOST_NAMED);
    const bool noted =
        !ids.count || aux_queues_note(queues, "trace ids found:%s", aux_text_string(&ids));
    const bool failed = ids.failed;
    aux_text_deinit(&ids);
    return noted && !failed;
}

static bool note_disorder(const struct aux_etm_board *board, struct aux_queues *queues)
{
    const struct aux_decoder *whole = &board->decoder;
    size_t count = 0;
    bool has_timestamps = true;
    AUX_EACH (source, &board->sources)
        if ((*source)->queue && (*source)->decoder) {
            count++;
            has_timestamps &= aux_etm_source_has_timestamps(*source);
        }
    if (whole->bare || whole->timebase.mult || board->ignores_clock || count < 2)
        return true;
    return aux_queues_note(
        queues, "the CPUs come one after another, so a thread that moved is out of order: %s",
        has_timestamps && !board->trusts_clock
            ? "the timestamps are not known to be perf's time; if they are, give --trust-clock"
            : "the trace has no clock; record with cs_etm/timestamp/ and -T, or with --per-thread");
}

static const char *why_no_flow(const struct aux_etm_board *board)
{
    const char *reason = "its buffers hold no trace id, so they were never written to, or are not "
                         "of formatter frames";
    AUX_EACH (each, &board->sources) {
        const struct aux_etm_source *source = *each;
        if (!source->size)
            continue;
        if (!source->decoder)
            reason = "none of its trace is from a source that we can decode: each has an unknown "
                     "trace id or protocol, or carries no program flow";
        else if (source->decoder->no_flow)
            return source->decoder->no_flow;
        else if (board->model &&
                 (source->protocol == AUX_ETM_V4 || source->protocol == AUX_ETM_ETE))
            return "its trace has no sync point, so it is too short, damaged, framed in another "
                   "way, or not of ETMv4 or ETE; try --framing, or for ETMv3 and PTM, --registers "
                   "with ETMCR";
        else
            return "its trace has no sync point, so it is too short, damaged, or framed in another "
                   "way; record with a larger buffer, or a shorter TRCSYNCPR";
    }
    return reason;
}

bool aux_etm_take_census(struct aux_etm_board *board, struct aux_queues *queues)
{
    if (board->model && !(aux_etm_fit_defaults(board) && note_ids(board, queues) &&
                          aux_etm_note_assumptions(board, queues)))
        return false;
    AUX_EACH (source, &board->sources)
        if (!add_entry(*source, queues))
            return false;
    if (!note_strangers(board, queues) || !note_disorder(board, queues))
        return false;
    bool decodable = false;
    AUX_EACH (queue, &queues->all)
        if (has_sync(*queue))
            decodable = true;
        else
            demand_sync(*queue);
    if (!decodable && queues->size)
        board->decoder.no_flow = why_no_flow(board);
    return true;
}
