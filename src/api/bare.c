#include "api/custom.h"
#include "api/results.h"
#include "api/sized.h"
#include "queue/convoy.h"
#include "queue/join.h"
#include "session/formats.h"

#include <auxtrace/bare.h>

enum {
    BATCH_EVENTS = 512 /* A batch is taken as soon as it is made, so it can stay in the cache. */
};

struct aux_bare {
    struct aux_arena arena;
    struct aux_machine machine;
    struct aux_decoder *decoder;
    struct aux_graph graph;
    struct aux_finder *finder;
    struct aux_edge_map edge_map;
    struct aux_batch batch;
};

/* One decoding. It has a tool or a map. */
struct pass {
    struct aux_needs needs;
    struct aux_branch_tool tool;
    const struct aux_edge_map *map;

    atomic_bool stopped;
    struct aux_counts counts;
    uint64_t gaps;
};

static struct aux_error *create_decoder(struct aux_bare *bare,
                                        const struct aux_bare_options *options)
{
    const struct aux_format_setup setup = {.cpuid = options->cpuid,
                                           .address_filter = options->address_filter,
                                           .registers = options->registers,
                                           .framing = options->framing,
                                           .ignore_clock = options->flags & AUX_OPEN_IGNORE_CLOCK};
    if (options->decoder && options->format)
        return aux_error_create(AUX_ERROR_USAGE, "give a format or a decoder, and not both");
    if (options->decoder) {
        struct aux_decoder_type type;
        AUX_TRY(aux_custom_read_type(&type, options->decoder, &bare->arena));
        return aux_custom_create(&type, NULL, &setup, &bare->decoder);
    }
    const char *name = options->format ? options->format : "pt";
    const struct aux_format *format = aux_format_by_name(name);
    if (!format)
        return aux_error_create(AUX_ERROR_UNSUPPORTED, "%s is not a format that we decode", name);
    return format->create(&setup, &bare->decoder);
}

static struct aux_error *init(struct aux_bare *bare, const struct aux_bare_options *given)
{
    struct aux_bare_options options;
    AUX_TRY(aux_sized_read(&options, sizeof options, given, "aux_bare_options"));
    AUX_TRY(aux_check_flags(options.flags, AUX_OPEN_IGNORE_CLOCK, "aux_bare_options"));
    AUX_TRY(create_decoder(bare, &options));
    AUX_TRY(aux_machine_freeze(&bare->machine));
    AUX_TRY_ALLOC(aux_graph_init(&bare->graph, &bare->machine.catalog));
    bare->finder = aux_finder_create(&bare->graph);
    AUX_TRY_ALLOC(bare->finder);
    bare->finder->edge_map = &bare->edge_map;
    return NULL;
}

struct aux_error *aux_bare_create(const struct aux_bare_options *options, struct aux_bare **bare)
{
    *bare = calloc(1, sizeof **bare);
    AUX_TRY_ALLOC(*bare);
    struct aux_error *error = init(*bare, options);
    if (error) {
        aux_bare_destroy(*bare);
        *bare = NULL;
    }
    return error;
}

void aux_bare_destroy(struct aux_bare *bare)
{
    if (!bare)
        return;
    aux_batch_deinit(&bare->batch);
    aux_edge_map_deinit(&bare->edge_map);
    aux_finder_destroy(bare->finder);
    aux_graph_deinit(&bare->graph);
    if (bare->decoder)
        bare->decoder->format->destroy(bare->decoder);
    aux_machine_deinit(&bare->machine);
    aux_arena_deinit(&bare->arena);
    free(bare);
}

static struct aux_error *publish_code(struct aux_bare *bare)
{
    /* The caches of addresses may hold code that has been replaced. */
    memset(bare->finder->places, 0, sizeof bare->finder->places);
    aux_edge_map_forget(&bare->edge_map);
    AUX_TRY_ALLOC(aux_graph_grow(&bare->graph, &bare->machine.catalog));
    return aux_machine_freeze(&bare->machine);
}

struct aux_error *aux_bare_load_image(struct aux_bare *bare, const char *path, uint64_t address)
{
    /* An image that fails may have been loaded in part. */
    struct aux_error *error = aux_machine_load_image(&bare->machine, path, address);
    struct aux_error *later = publish_code(bare);
    if (error)
        aux_error_destroy(later);
    return error ? error : later;
}

size_t aux_edge_slot(uint64_t from, uint64_t to, size_t map_size)
{
    return aux_edge_byte(aux_edge_spread(from), to, map_size - 1);
}

/* For a format whose walks do not fill the map themselves. */
static void add_edges(const struct aux_batch *batch, const struct aux_edge_map *map)
{
    const struct aux_event *const events = batch->events.items;
    const size_t count = batch->events.count;
    for (size_t i = 0; i < count; i++) {
        const struct aux_event *event = &events[i];
        if (!aux_event_has_run(event) || !event->instructions)
            continue;
        const struct aux_block *block = event->block;
        if (!aux_makes_edge(block->last.exit) || event->instructions < block->instructions)
            continue;
        const uint64_t to =
            event->type == AUX_EVENT_BRANCH ? event->target : event->ip + block->last.length;
        aux_edge_map_add(map, event->ip, to);
    }
}

static struct aux_error *take_batch(struct pass *pass, const struct aux_batch *batch)
{
    AUX_EACH (stint, &batch->stints)
        aux_counts_add(&pass->counts, &stint->counts);
    if (batch->has_gaps)
        AUX_EACH (event, &batch->events)
            pass->gaps += event->type == AUX_EVENT_GAP;
    if (!pass->map)
        return aux_branch_tool_feed(&pass->tool, 0, batch, &pass->stopped);
    if (pass->needs.runs)
        add_edges(batch, pass->map);
    return NULL;
}

static struct aux_error *decode_convoy(struct aux_bare *bare, struct aux_convoy *convoy,
                                       struct pass *pass)
{
    bare->finder->out_of_memory = false;
    for (bool done = false; !done && !pass->stopped;) {
        aux_batch_clear(&bare->batch);
        AUX_TRY(aux_convoy_decode(convoy, bare->finder, &bare->batch, &done));
        AUX_TRY(aux_machine_check(&bare->machine));
        AUX_TRY(take_batch(pass, &bare->batch));
    }
    return NULL;
}

static struct aux_error *decode_stream(struct aux_bare *bare, const struct aux_stream *stream,
                                       struct pass *pass)
{
    const struct aux_queue queue = {.cpu = -1, .tid = -1};
    const struct aux_span_options options = {.decoder = bare->decoder,
                                             .machine = &bare->machine,
                                             .needs = pass->needs,
                                             .batch_size = BATCH_EVENTS};
    struct aux_convoy *convoy = aux_convoy_create(
        &options, &queue,
        (struct aux_range){
            .stream = stream, .to = stream->size, .limit = stream->size, .ends_stream = true});
    AUX_TRY_ALLOC(convoy);
    struct aux_error *error = decode_convoy(bare, convoy, pass);
    aux_convoy_destroy(convoy);
    return error;
}

static struct aux_error *decode_sources(struct aux_bare *bare, struct aux_queues *queues,
                                        struct aux_bytes trace, struct pass *pass)
{
    struct aux_queue *ring = aux_queues_add(queues, -1, NULL);
    AUX_TRY_ALLOC(ring && aux_queues_add_bare(queues, ring, trace, 0));
    AUX_TRY(aux_queues_finish(queues, bare->decoder, &(struct aux_demux_options){.workers = 1}));
    if (bare->decoder->no_flow)
        return aux_error_create(AUX_ERROR_INPUT, "the buffer: %s", bare->decoder->no_flow);
    AUX_EACH (queue, &queues->all)
        AUX_EACH (stream, &(*queue)->streams)
            AUX_TRY(decode_stream(bare, *stream, pass));
    return NULL;
}

static struct aux_error *decode(struct aux_bare *bare, struct aux_bytes trace, struct pass *pass,
                                struct aux_totals *totals)
{
    AUX_TRY(aux_sized_check(totals, "aux_totals"));
    struct aux_error *error;
    if (bare->decoder->format->demultiplex) {
        struct aux_queues queues = {0};
        error = decode_sources(bare, &queues, trace, pass);
        aux_queues_deinit(&queues);
    } else {
        struct aux_piece piece = {.bytes = trace};
        const struct aux_stream stream = {
            .pieces = {&piece, trace.size > 0, 1}, .size = trace.size, .starts_anywhere = true};
        error = decode_stream(bare, &stream, pass);
    }
    aux_export_totals(&pass->counts, pass->gaps, totals);
    return error;
}

struct aux_error *aux_bare_branches(struct aux_bare *bare, const void *trace, size_t size,
                                    const struct aux_branch_tool *tool, struct aux_totals *totals)
{
    struct pass pass = {0};
    AUX_TRY(aux_branch_tool_read(&pass.tool, tool, &pass.needs));
    return decode(bare, (struct aux_bytes){trace, size}, &pass, totals);
}

struct aux_error *aux_bare_edges(struct aux_bare *bare, const void *trace, size_t size,
                                 uint8_t *map, size_t map_size, struct aux_totals *totals)
{
    if (!map || !map_size || map_size & (map_size - 1))
        return aux_error_create(AUX_ERROR_USAGE, "an edge map needs a size that is a power of two");
    bare->edge_map.bytes = map;
    bare->edge_map.mask = map_size - 1;
    const bool direct = bare->decoder->format->count_abreast;
    struct pass pass = {.needs = {.runs = !direct, .edge_map = direct}, .map = &bare->edge_map};
    return decode(bare, (struct aux_bytes){trace, size}, &pass, totals);
}
