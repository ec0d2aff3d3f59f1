/*
 * Usage: custom_decoder PERF.DATA
 * Lists the packets and the branches of a made-up type of trace, whose words are little-endian:
 *
 *   "SYNCHERE" TICKS IP   a sync point        'T', 'N'   a conditional branch: taken, or not
 *   'J' TARGET            an indirect branch  0          padding
 *
 * Its AUXTRACE_INFO has the type 1000, and one word: the nanoseconds in a tick.
 */
#include <auxtrace/auxtrace.h>

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char SYNC[8] = "SYNCHERE";

struct config {
    uint32_t tick_ns;
};

struct walker {
    const uint8_t *at, *end;
    struct aux_walk *walk;
};

static uint64_t word_at(const void *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return le64toh(word);
}

/* 0 if the packet is not known, or is cut. */
static size_t packet_size(const uint8_t *at, const uint8_t *end)
{
    const size_t size = *at == 'S' ? 24 : *at == 'J' ? 9 : *at == 'T' || *at == 'N' || !*at;
    return size <= (size_t)(end - at) ? size : 0;
}

static struct aux_error *create(void *self, struct aux_decoder_setup *setup, void **decoder)
{
    (void)self;
    if (setup->details_size < sizeof(uint64_t))
        return aux_error_new(AUX_ERR_INPUT, "the toy trace does not say how long a tick is");
    struct config *config = *decoder = malloc(sizeof *config);
    if (!config)
        return aux_error_new(AUX_ERR_MEMORY, "out of memory");
    setup->time_mult = config->tick_ns = (uint32_t)word_at(setup->details);
    setup->time_zero = setup->time_shift = 0;
    return NULL;
}

static void describe(const void *decoder, char *text, size_t capacity)
{
    snprintf(text, capacity, "a tick is %u ns", ((const struct config *)decoder)->tick_ns);
}

static const uint8_t *find_sync(const void *decoder, const uint8_t *from, const uint8_t *before,
                                const uint8_t *limit)
{
    (void)decoder;
    for (; from < before && (size_t)(limit - from) >= sizeof SYNC; from++)
        if (memcmp(from, SYNC, sizeof SYNC) == 0)
            return from;
    return NULL;
}

static uint64_t start_ticks(const void *decoder, const struct aux_segment_info *segment)
{
    (void)decoder;
    return packet_size(segment->begin, segment->end) ? word_at(segment->begin + 8) : 0;
}

static void begin(void *walker, const void *decoder, const struct aux_segment_info *segment,
                  struct aux_walk *walk)
{
    (void)decoder;
    *(struct walker *)walker = (struct walker){segment->begin, segment->end, walk};
}

static bool walk(void *self)
{
    struct walker *walker = self;
    while (walker->at < walker->end && !aux_walk_is_full(walker->walk)) {
        const uint8_t *packet = walker->at;
        const size_t size = packet_size(packet, walker->end);
        walker->at = size ? packet + size : walker->end;
        if (!size)
            aux_walk_emit_gap(walker->walk, AUX_CAUSE_BAD_PACKET);
        else if (*packet == 'S')
            aux_walk_move(walker->walk, word_at(packet + 16));
        else if (*packet == 'J' && !aux_walk_indirect(walker->walk, word_at(packet + 1)))
            aux_walk_move(walker->walk, word_at(packet + 1)); /* An address ends a gap. */
        else if (*packet == 'T' || *packet == 'N')
            aux_walk_conditional(walker->walk, *packet == 'T');
    }
    return walker->at == walker->end;
}

static size_t list_packet(const void *decoder, const uint8_t *data, size_t size, uint64_t *state,
                          char *text, size_t capacity)
{
    (void)decoder;
    (void)state;
    size = packet_size(data, data + size);
    if (size > 1)
        snprintf(text, capacity, "%c %" PRIx64, *data, word_at(data + size - 8));
    else
        snprintf(text, capacity, "%c", !size ? '?' : *data ? *data : '.');
    return size ? size : 1;
}

static const struct aux_decoder_type toy = {
    .size = sizeof toy,
    .type = 1000,
    .title = "Toy trace",
    .create = create,
    .destroy = free,
    .describe = describe,
    .find_sync = find_sync,
    .start_ticks = start_ticks,
    .walker_size = sizeof(struct walker),
    .begin = begin,
    .walk = walk,
    .list_packet = list_packet,
};

static int print_packet(void *out, const struct aux_packet_info *packet)
{
    return fprintf(out, "packet %s\n", packet->text) < 0;
}

static int print_branch(void *out, const struct aux_sample_info *sample)
{
    return fprintf(out, "%" PRIu64 " ns: thread %d went from %" PRIx64 " to %" PRIx64 "\n",
                   sample->time, sample->context->tid, sample->ip, sample->addr) < 0;
}

static int print_gap(void *out, const struct aux_gap_info *gap)
{
    return fprintf(out, "%" PRIu64 " ns: %s\n", gap->time, gap->name) < 0;
}

static struct aux_error *print_trace(struct aux_trace *trace)
{
    char title[128];
    aux_trace_describe(trace, title, sizeof title);
    puts(title);
    const struct aux_tool tool = {.size = sizeof tool,
                                  .self = stdout,
                                  .itrace = "b",
                                  .sample = print_branch,
                                  .gap = print_gap};
    struct aux_error *error = aux_trace_packets(trace, print_packet, stdout);
    return error ? error : aux_trace_run(trace, &tool);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: custom_decoder PERF.DATA\n", stderr);
        return 2;
    }
    const struct aux_decoder_type *const decoders[] = {&toy};
    const struct aux_trace_options options = {
        .size = sizeof options, .decoders = decoders, .decoder_count = 1};
    struct aux_trace *trace;
    struct aux_error *error = aux_trace_open_file(argv[1], &options, &trace);
    if (!error)
        error = print_trace(trace);
    aux_trace_close(trace);
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", aux_error_message(error));
    aux_error_free(error);
    return 1;
}
