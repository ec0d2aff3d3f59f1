#include "encode/formatter.h"

enum {
    FLAGS = AUX_FORMATTER_FRAME - 1, /* The last byte has a bit for each even one. */
    NULL_ID = 0,
};

static uint8_t *advance(struct aux_formatter *formatter, uint8_t *at)
{
    if (++formatter->used < FLAGS)
        return at;
    at = mempcpy(at, formatter->frame, sizeof formatter->frame);
    *formatter = (struct aux_formatter){0};
    return at;
}

/* Bit 0 of an even byte marks an id, so that of its data goes among the flags. */
static uint8_t *add_data(struct aux_formatter *formatter, uint8_t *at, uint8_t byte)
{
    const unsigned moved = byte & ~formatter->used & 1;
    formatter->frame[formatter->used] = (uint8_t)(byte ^ moved);
    formatter->frame[FLAGS] |= (uint8_t)(moved << formatter->used / 2);
    return advance(formatter, at);
}

/* An id needs an even place. It may take that of the byte before: its flag then delays it. */
static uint8_t *add_id(struct aux_formatter *formatter, uint8_t *at, uint8_t id)
{
    uint8_t *frame = formatter->frame;
    const unsigned pair = formatter->used / 2;
    const unsigned even = 2 * pair;
    if (formatter->used != even) {
        frame[even + 1] = (uint8_t)(frame[even] | (frame[FLAGS] >> pair & 1));
        frame[FLAGS] |= (uint8_t)(1U << pair);
    }
    frame[even] = (uint8_t)(id << 1 | 1);
    return advance(formatter, at);
}

uint8_t *aux_formatter_add(struct aux_formatter *formatter, uint8_t *at, uint8_t id,
                           struct aux_bytes trace)
{
    at = add_id(formatter, at, id);
    for (size_t i = 0; i < trace.size; i++)
        at = add_data(formatter, at, trace.data[i]);
    return at;
}

uint8_t *aux_formatter_stop(struct aux_formatter *formatter, uint8_t *at)
{
    const uint8_t *end = at + (formatter->used ? 2 : 1) * sizeof formatter->frame;
    at = add_id(formatter, at, NULL_ID);
    while (at < end)
        at = add_data(formatter, at, 0);
    return at;
}
