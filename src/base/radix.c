#include "base/radix.h"

#include "base/arena.h"

#include <string.h>

enum {
    DIGIT_BITS = 9,
    DIGITS = 1 << DIGIT_BITS,
};

struct layout {
    size_t count, item_size, key_offset;
};

static uint64_t key_at(const char *items, struct layout layout, size_t index)
{
    uint64_t key;
    memcpy(&key, items + index * layout.item_size + layout.key_offset, sizeof key);
    return key;
}

/* An item is a few whole words, since its key is one. A call would cost more than the copy. */
static void copy_item(char *to, const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        memcpy(to + at, from + at, sizeof(uint64_t));
}

static void deal(char *to, const char *from, struct layout layout, unsigned shift)
{
    size_t places[DIGITS + 1] = {0};
    for (size_t i = 0; i < layout.count; i++)
        places[(key_at(from, layout, i) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < layout.count; i++)
        copy_item(to + places[(key_at(from, layout, i) >> shift) % DIGITS]++ * layout.item_size,
                  from + i * layout.item_size, layout.item_size);
}

bool aux_radix_sort(void *items, size_t count, size_t item_size, size_t key_offset)
{
    const struct layout layout = {count, item_size, key_offset};
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= key_at(items, layout, i) ^ key_at(items, layout, 0);
    if (!differing)
        return true;
    char *const buffers[] = {items, aux_alloc_scattered(count * item_size)};
    if (!buffers[1])
        return false;
    unsigned holder = 0;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS)
        if ((differing >> shift) % DIGITS) {
            deal(buffers[!holder], buffers[holder], layout, shift);
            holder = !holder;
        }
    if (holder)
        memcpy(items, buffers[1], count * item_size);
    free(buffers[1]);
    return true;
}
