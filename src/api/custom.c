#include "api/custom.h"

#include "api/sized.h"
#include "api/walk.h"

#include <stdalign.h>

_Static_assert(AUX_DECODER_SYNC_SIZE <= (int)AUX_SYNC_SIZE && AUX_LOOKAHEAD >= 512,
               "decoders have been promised these");

enum {
    TEXT_SIZE = 256,
    MAX_TIME_SHIFT = 32,
};

struct custom {
    struct aux_decoder decoder;
    struct aux_format format;
    struct aux_decoder_type type;
    void *theirs;
};

struct walker {
    const struct custom *custom;
    struct aux_walk walk;
    alignas(max_align_t) char theirs[];
};

static const struct custom *custom_of(const struct aux_decoder *decoder)
{
    return (const struct custom *)decoder;
}

static struct aux_segment_info export_segment(const struct aux_segment *segment)
{
    return (struct aux_segment_info){sizeof(struct aux_segment_info), segment->begin, segment->end,
                                     segment->limit, segment->reference};
}

static void destroy(struct aux_decoder *decoder)
{
    const struct custom *custom = custom_of(decoder);
    if (custom->type.destroy)
        custom->type.destroy(custom->theirs);
    free(decoder);
}

static void describe(const struct aux_decoder *decoder, struct aux_text *text)
{
    const struct custom *custom = custom_of(decoder);
    char phrase[TEXT_SIZE] = "";
    if (custom->type.describe)
        custom->type.describe(custom->theirs, phrase, sizeof phrase);
    aux_text_append(text, phrase, strnlen(phrase, sizeof phrase));
}

static const uint8_t *find_sync(const struct aux_decoder *decoder, const uint8_t *from,
                                const uint8_t *before, const uint8_t *limit)
{
    const struct custom *custom = custom_of(decoder);
    return custom->type.find_sync(custom->theirs, from, before, limit);
}

static uint64_t start_ticks(const struct aux_decoder *decoder, const struct aux_segment *segment)
{
    const struct custom *custom = custom_of(decoder);
    const struct aux_segment_info info = export_segment(segment);
    return decoder->timebase.mult ? custom->type.start_ticks(custom->theirs, &info) : 0;
}

static void begin(void *self, const struct aux_decoder *decoder, const struct aux_segment *segment,
                  struct aux_flow *flow)
{
    struct walker *walker = self;
    const struct custom *custom = walker->custom = custom_of(decoder);
    aux_walk_init(&walker->walk, flow, &decoder->timebase, start_ticks(decoder, segment));
    const struct aux_segment_info info = export_segment(segment);
    custom->type.begin(walker->theirs, custom->theirs, &info, &walker->walk);
}

static bool walk(void *self)
{
    struct walker *walker = self;
    return walker->custom->type.walk(walker->theirs);
}

static size_t list_packet(const struct aux_decoder *decoder, struct aux_bytes bytes,
                          uint64_t *state, struct aux_text *text)
{
    const struct custom *custom = custom_of(decoder);
    if (!custom->type.list_packet)
        return bytes.size;
    char line[TEXT_SIZE] = "";
    const size_t size =
        custom->type.list_packet(custom->theirs, bytes.data, bytes.size, state, line, sizeof line);
    aux_text_append(text, line, strnlen(line, sizeof line));
    return AUX_MAX(1, AUX_MIN(size, bytes.size));
}

struct aux_error *aux_custom_read_type(struct aux_decoder_type *type,
                                       const struct aux_decoder_type *given,
                                       struct aux_arena *arena)
{
    AUX_TRY(aux_sized_read(type, sizeof *type, given, "aux_decoder_type"));
    if (!type->find_sync || !type->begin || !type->walk)
        return aux_error_create(AUX_ERROR_USAGE, "a decoder needs find_sync, begin and walk");
    if (type->type > UINT32_MAX || type->walker_size > AUX_DECODER_MAX_WALKER_SIZE)
        return aux_error_create(AUX_ERROR_USAGE,
                                "a decoder's type has 32 bits, and its walker at most %d bytes",
                                AUX_DECODER_MAX_WALKER_SIZE);
    type->title = aux_arena_strdup(arena, type->title ? type->title : "custom");
    return type->title ? NULL : aux_error_memory();
}

static struct aux_decoder_setup export_setup(const struct aux_trace *trace,
                                             const struct aux_format_setup *setup)
{
    const struct aux_timebase clock = setup->recording && setup->recording->timebase.mult
                                          ? setup->recording->timebase
                                          : (struct aux_timebase){.mult = 1};
    return (struct aux_decoder_setup){.size = sizeof(struct aux_decoder_setup),
                                      .trace = trace,
                                      .details = setup->details.data,
                                      .details_size = setup->details.size,
                                      .time_zero = clock.zero,
                                      .time_mult = clock.mult,
                                      .time_shift = clock.shift};
}

static struct aux_error *configure(struct custom *custom, const struct aux_decoder_setup *setup,
                                   bool ignore_clock)
{
    AUX_TRY(aux_check_flags(setup->flags, AUX_SETUP_PER_CPU | AUX_SETUP_SNAPSHOTS,
                            "aux_decoder_setup"));
    if (setup->time_shift > MAX_TIME_SHIFT)
        return aux_error_create(AUX_ERROR_USAGE, "a decoder's time_shift is at most %d",
                                MAX_TIME_SHIFT);
    const bool timed = custom->type.start_ticks && !ignore_clock;
    custom->decoder = (struct aux_decoder){
        .format = &custom->format,
        .timebase = {.zero = setup->time_zero,
                     .mult = timed ? setup->time_mult : 0,
                     .shift = (uint8_t)setup->time_shift},
        .per_cpu = setup->flags & AUX_SETUP_PER_CPU,
        .snapshots = setup->flags & AUX_SETUP_SNAPSHOTS,
    };
    custom->format = (struct aux_format){
        .type = (uint32_t)custom->type.type,
        .name = custom->type.title,
        .title = custom->type.title,
        .destroy = destroy,
        .describe = describe,
        .find_sync = find_sync,
        .start_ticks = start_ticks,
        .walker_size = sizeof(struct walker) + custom->type.walker_size,
        .begin = begin,
        .walk = walk,
        .list_packet = list_packet,
    };
    return NULL;
}

struct aux_error *aux_custom_create(const struct aux_decoder_type *type,
                                    const struct aux_trace *trace,
                                    const struct aux_format_setup *setup,
                                    struct aux_decoder **result)
{
    struct custom *custom = malloc(sizeof *custom);
    AUX_TRY_ALLOC(custom);
    *custom = (struct custom){.type = *type, .theirs = type->self};
    struct aux_decoder_setup theirs = export_setup(trace, setup);
    struct aux_error *error =
        type->create ? type->create(type->self, &theirs, &custom->theirs) : NULL;
    if (error) {
        free(custom);
        return error;
    }
    error = configure(custom, &theirs, setup->ignore_clock);
    custom->decoder.bare = !setup->recording;
    if (error)
        destroy(&custom->decoder);
    else
        *result = &custom->decoder;
    return error;
}
