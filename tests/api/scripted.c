#include "scripted.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum callback {
    CREATE,
    DESTROY,
    DESCRIBE,
    FIND_SYNC,
    START_TICKS,
    BEGIN,
    WALK,
    LIST_PACKET,
    CALLBACKS,
};

static const char *const NAMES[] = {"create",      "destroy", "describe", "find_sync",
                                    "start_ticks", "begin",   "walk",     "list_packet"};
static const char SYNC[8] = "SYNCHERE";
static atomic_bool called[CALLBACKS];
static char first_event[64];

struct packet {
    char name[8];
    uint64_t words[3];
};

struct walker {
    const uint8_t *at, *end;
    struct aux_walk *walk;
};

static struct packet read_packet(const uint8_t *at, const uint8_t *end)
{
    struct packet packet = {0};
    if ((size_t)(end - at) >= sizeof packet)
        memcpy(&packet, at, sizeof packet);
    return packet;
}

static struct aux_error *create(void *self, struct aux_decoder_setup *setup, void **decoder)
{
    called[CREATE] = true;
    struct aux_event_info event = {.size = sizeof event};
    if (setup->trace && aux_trace_event(setup->trace, 0, &event))
        snprintf(first_event, sizeof first_event, "%s", event.name);
    if (setup->details_size && *(const char *)setup->details == '!')
        return aux_error_new(AUX_ERR_INPUT, "the decoder says no");
    setup->flags = setup->trace ? AUX_SETUP_PER_CPU : 0;
    *decoder = self;
    return NULL;
}

static void destroy(void *decoder)
{
    (void)decoder;
    called[DESTROY] = true;
    printf("called");
    for (size_t i = 0; i < CALLBACKS; i++)
        if (called[i])
            printf(" %s", NAMES[i]);
    printf("\n");
}

static void describe(const void *decoder, char *text, size_t capacity)
{
    called[DESCRIBE] = true;
    snprintf(text, capacity, "for %s", (const char *)decoder);
}

static const uint8_t *find_sync(const void *decoder, const uint8_t *from, const uint8_t *before,
                                const uint8_t *limit)
{
    (void)decoder;
    called[FIND_SYNC] = true;
    for (; from < before && (size_t)(limit - from) >= sizeof SYNC; from++)
        if (memcmp(from, SYNC, sizeof SYNC) == 0)
            return from;
    return NULL;
}

static uint64_t start_ticks(const void *decoder, const struct aux_segment_info *segment)
{
    (void)decoder;
    called[START_TICKS] = true;
    return read_packet(segment->begin, segment->end).words[0];
}

static void begin(void *walker, const void *decoder, const struct aux_segment_info *segment,
                  struct aux_walk *walk)
{
    (void)decoder;
    called[BEGIN] = true;
    *(struct walker *)walker = (struct walker){segment->begin, segment->end, walk};
}

static void obey(struct aux_walk *walk, struct packet packet)
{
    const uint64_t *words = packet.words;
    switch (packet.name[0]) {
    case 't':
        aux_walk_set_ticks(walk, words[0]);
        break;
    case 'm':
        aux_walk_move(walk, words[0]);
        break;
    case 'c':
        aux_walk_conditional(walk, words[0]);
        break;
    case 'j':
        aux_walk_indirect(walk, words[0]);
        break;
    case 'r':
        aux_walk_run_to(walk, words[0]);
        break;
    case 'b':
        aux_walk_emit_branch(walk, words[0], words[1], (uint32_t)words[2]);
        break;
    case 'i':
        aux_walk_emit_instruction(walk, words[0]);
        break;
    case 'g':
        aux_walk_emit_gap(walk, (enum aux_cause)words[0]);
        break;
    default:
        break;
    }
}

static bool walk(void *self)
{
    called[WALK] = true;
    struct walker *walker = self;
    for (; (size_t)(walker->end - walker->at) >= sizeof(struct packet);
         walker->at += sizeof(struct packet)) {
        if (aux_walk_is_full(walker->walk))
            return false;
        obey(walker->walk, read_packet(walker->at, walker->end));
    }
    return true;
}

static size_t list_packet(const void *decoder, const uint8_t *data, size_t size, uint64_t *state,
                          char *text, size_t capacity)
{
    (void)decoder;
    (void)size;
    called[LIST_PACKET] = true;
    snprintf(text, capacity, "%c#%u", *data, (unsigned)++*state);
    return sizeof(struct packet);
}

const struct aux_decoder_type scripted_decoder = {
    .size = sizeof scripted_decoder,
    .type = 0, /* No trace has it. */
    .title = "Scripted",
    .self = first_event,
    .create = create,
    .destroy = destroy,
    .describe = describe,
    .find_sync = find_sync,
    .start_ticks = start_ticks,
    .walker_size = sizeof(struct walker),
    .begin = begin,
    .walk = walk,
    .list_packet = list_packet,
};
