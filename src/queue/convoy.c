#include "queue/convoy.h"

enum {
    MAX_HELD = 8 /* A span with so many batches to give stands still, which bounds memory. */
};

struct member {
    struct aux_span *span; /* NULL once it is decoded. */
    struct aux_batch batches[MAX_HELD];
    unsigned given, held; /* Those in between are whole, and wait for their turn. */
};

struct aux_convoy {
    struct aux_span_options options;
    const struct aux_queue *queue;
    struct aux_range rest;     /* What is in no span yet. */
    struct aux_span *alone;    /* Of the whole range, if it has no members. */
    unsigned first, count;     /* Of the members that have more to give. */
    struct aux_finder *finder; /* These two, while it walks. */
    struct aux_error *error;
    struct member members[];
};

static const struct aux_format *format_of(const struct aux_span_options *options,
                                          const struct aux_stream *stream)
{
    return aux_stream_decoder(stream, options->decoder)->format;
}

size_t aux_convoy_width(const struct aux_span_options *options, const struct aux_stream *stream)
{
    return aux_needs_only_counts(options->needs) && format_of(options, stream)->count_abreast
               ? AUX_MAX_ABREAST
               : 1;
}

static bool cut_spans(struct aux_convoy *convoy)
{
    struct aux_range *rest = &convoy->rest;
    convoy->first = convoy->count = 0;
    do {
        struct aux_range range = *rest;
        range.to = AUX_MIN(rest->from + AUX_COUNTING_SPAN_BYTES, rest->to);
        range.ends_stream &= range.to == rest->to;
        struct aux_span *span = aux_span_create(&convoy->options, convoy->queue, range);
        if (!span)
            return false;
        convoy->members[convoy->count++].span = span;
        rest->from = range.to;
        rest->decoded = 0;
    } while (convoy->count < AUX_MAX_ABREAST && rest->from < rest->to);
    return true;
}

struct aux_convoy *aux_convoy_create(const struct aux_span_options *options,
                                     const struct aux_queue *queue, struct aux_range range)
{
    const bool abreast = aux_convoy_width(options, range.stream) > 1;
    struct aux_convoy *convoy =
        calloc(1, sizeof *convoy + (abreast ? AUX_MAX_ABREAST * sizeof(struct member) : 0));
    if (!convoy)
        return NULL;
    *convoy = (struct aux_convoy){.options = *options, .queue = queue, .rest = range};
    convoy->options.abreast = abreast;
    if (!abreast)
        convoy->alone = aux_span_create(options, queue, range);
    if (abreast ? cut_spans(convoy) : convoy->alone != NULL)
        return convoy;
    aux_convoy_destroy(convoy);
    return NULL;
}

void aux_convoy_destroy(struct aux_convoy *convoy)
{
    if (!convoy)
        return;
    aux_span_destroy(convoy->alone);
    for (unsigned i = 0; convoy->options.abreast && i < AUX_MAX_ABREAST; i++) {
        aux_span_destroy(convoy->members[i].span);
        for (unsigned j = 0; j < MAX_HELD; j++)
            aux_batch_deinit(&convoy->members[i].batches[j]);
    }
    free(convoy);
}

/* An aux_walker_source. */
static void *next_walker(void *self, unsigned lane)
{
    struct aux_convoy *convoy = self;
    struct member *member = &convoy->members[lane];
    while (member->span && member->held < MAX_HELD && !convoy->error) {
        bool done = false;
        convoy->error =
            aux_span_decode(member->span, convoy->finder, &member->batches[member->held], &done);
        void *walker = aux_span_waiting_walker(member->span);
        if (walker)
            return walker;
        member->held++;
        if (done) {
            aux_span_destroy(member->span);
            member->span = NULL;
        }
    }
    return NULL;
}

static void give_batch(struct aux_convoy *convoy, struct aux_batch *batch)
{
    struct member *member = &convoy->members[convoy->first];
    const struct aux_batch empty = *batch;
    *batch = member->batches[member->given];
    batch->queue = empty.queue;
    member->batches[member->given++] = empty;
    if (member->given == member->held) {
        member->given = member->held = 0;
        convoy->first += !member->span;
    }
}

struct aux_error *aux_convoy_decode(struct aux_convoy *convoy, struct aux_finder *finder,
                                    struct aux_batch *batch, bool *done)
{
    if (convoy->alone)
        return aux_span_decode(convoy->alone, finder, batch, done);
    if (convoy->first == convoy->count)
        AUX_TRY_ALLOC(cut_spans(convoy));
    if (!convoy->members[convoy->first].held) {
        convoy->finder = finder;
        convoy->error = NULL;
        const bool sound = format_of(&convoy->options, convoy->rest.stream)
                               ->count_abreast(finder, next_walker, convoy);
        AUX_TRY(convoy->error);
        AUX_TRY_ALLOC(sound);
    }
    give_batch(convoy, batch);
    *done = convoy->first == convoy->count && convoy->rest.from >= convoy->rest.to;
    return NULL;
}

void aux_convoy_trade_memory(struct aux_convoy *convoy, struct aux_scratch *spare)
{
    if (convoy->alone)
        aux_span_trade_memory(convoy->alone, spare);
}
