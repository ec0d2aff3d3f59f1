#include "record/survey.h"

#include "session/formats.h"

enum {
    /* Windows overlap, so that each sync point lies whole in one, with the packets after it. */
    WINDOW = 32 << 10,
    OVERLAP = 2 << 10,
};

struct search {
    uint64_t reference;
    bool scanned, synced;
    uint64_t ticks; /* The earliest of any source. */
};

void aux_survey_deinit(struct aux_survey *survey)
{
    if (survey->decoder)
        survey->decoder->format->destroy(survey->decoder);
    free(survey->header.attrs.items);
    aux_arena_deinit(&survey->header.arena);
}

static struct aux_error *create_decoder(struct aux_survey *survey, const struct aux_unit *unit,
                                        const struct aux_format *format)
{
    struct aux_recording *header = &survey->header;
    header->name = "the recording";
    header->timebase = unit->timebase;
    header->features.cpuid = unit->cpuid;
    AUX_EACH (event, &unit->events) {
        struct aux_attr *attr = aux_arena_alloc(&header->arena, sizeof *attr);
        AUX_TRY_ALLOC(attr && AUX_PUSH(&header->attrs, attr));
        *attr = (struct aux_attr){.attr = event->attr, .name = event->name};
    }
    const struct aux_format_setup setup = {.recording = header, .details = unit->trace_info};
    return format->create(&setup, &survey->decoder);
}

static void scan(void *self, const struct aux_decoder *decoder, struct aux_bytes trace)
{
    struct search *search = self;
    const uint8_t *end = trace.data + trace.size;
    struct aux_segment segment = {.end = end, .limit = end, .reference = search->reference};
    uint64_t ticks = 0;
    search->scanned = true;
    for (const uint8_t *from = trace.data;
         !ticks && (segment.begin = decoder->format->find_sync(decoder, from, end, end));
         from = segment.begin + 1) {
        search->synced = true;
        ticks = decoder->format->start_ticks(decoder, &segment);
    }
    if (ticks && (!search->ticks || ticks < search->ticks))
        search->ticks = ticks;
}

/* A copy joins what straddles the end of the ring. */
static struct aux_bytes copy_window(const struct aux_ring_span *span, size_t skip, uint8_t *window)
{
    size_t size = 0;
    for (const struct aux_bytes *part = span->parts; part < span->parts + 2; part++) {
        const size_t skipped = AUX_MIN(skip, part->size);
        const size_t taken = AUX_MIN(part->size - skipped, WINDOW - size);
        if (taken)
            memcpy(window + size, part->data + skipped, taken);
        skip -= skipped;
        size += taken;
    }
    return (struct aux_bytes){window, size};
}

static struct aux_error *search_span(struct aux_decoder *decoder, const struct aux_ring_span *span,
                                     struct search *search)
{
    uint8_t window[WINDOW];
    for (size_t skip = 0; skip < aux_ring_span_size(span); skip += WINDOW - OVERLAP) {
        const struct aux_bytes piece = copy_window(span, skip, window);
        if (decoder->format->separate)
            AUX_TRY(decoder->format->separate(decoder, piece, scan, search));
        else
            scan(search, decoder, piece);
        if (search->ticks || (search->synced && !decoder->timebase.mult))
            break;
    }
    return NULL;
}

struct aux_error *aux_survey_span(struct aux_survey *survey, struct aux_unit *unit,
                                  const struct aux_ring_span *span, struct aux_trace_start *start)
{
    *start = (struct aux_trace_start){0};
    const struct aux_format *format = aux_format_by_type(unit->trace_type);
    /* A format with a stride decodes from its first byte. */
    if (!format || format->sync_stride || !aux_ring_span_size(span))
        return NULL;
    if (!survey->decoder)
        AUX_TRY(create_decoder(survey, unit, format));
    struct search search = {.reference = unit->type->clock(unit)};
    AUX_TRY(search_span(survey->decoder, span, &search));
    const struct aux_timebase *timebase = &survey->decoder->timebase;
    start->unsynced = search.scanned && !search.synced;
    start->time = search.ticks && timebase->mult ? aux_ticks_to_time(timebase, search.ticks) : 0;
    return NULL;
}
