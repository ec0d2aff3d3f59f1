#include "synth/stack_frames.h"

#include <string.h>

enum {
    UNKNOWN_FUNCTION_REACH = 1024, /* Bytes to either side of an address with no known bounds. */
};

bool aux_frames_lead(const struct aux_frames *frames, const struct aux_frames *other)
{
    for (size_t i = 0; i < frames->list.count; i++)
        if (i == other->list.count || frames->list.items[i].resume != other->list.items[i].resume)
            return false;
    return true;
}

bool aux_frames_push(struct aux_frames *frames, enum aux_frame_kind kind, uint64_t resume,
                     uint64_t callee)
{
    if (frames->list.count == AUX_STACK_MOST_FRAMES) {
        frames->list.count /= 2;
        frames->kept = 0;
        memcpy(frames->list.items, frames->list.items + frames->list.count,
               frames->list.count * sizeof *frames->list.items);
    }
    if (!AUX_RESERVE(&frames->list, 1))
        return false;
    aux_frames_put(frames, kind, resume, callee);
    return true;
}

bool aux_frames_append(struct aux_frames *frames, const struct aux_frames *other, size_t first,
                       size_t end)
{
    for (size_t i = first; i < end; i++) {
        const struct aux_frame *frame = &other->list.items[i];
        frames->calls = frame->calls;
        if (!aux_frames_push(frames, frame->kind, frame->resume, frame->callee))
            return false;
    }
    frames->calls = end < other->list.count ? other->list.items[end].calls : other->calls;
    return true;
}

/* A function may wait in a cold part that has bounds of its own. Then its caller tells. */
static bool belongs(const struct aux_frames *frames, size_t index, const struct aux_site *site)
{
    const struct aux_frame *frame = &frames->list.items[index];
    return frame->resume == site->address ||
           aux_site_function_has(site, aux_frame_waits_at(frame)) ||
           (index && frame[-1].callee == site->start && site->unwind.size);
}

static size_t lowest(const struct aux_frames *frames, size_t most)
{
    return frames->list.count - AUX_MIN(frames->list.count, most);
}

size_t aux_frames_find_return(const struct aux_frames *frames, uint64_t address, size_t most)
{
    for (size_t i = frames->list.count; i-- > lowest(frames, most);)
        if (frames->list.items[i].resume == address)
            return i;
    return AUX_NO_FRAME;
}

size_t aux_frames_find_catcher(const struct aux_frames *frames, const struct aux_site *site)
{
    if (!site->unwind.call_sites.size || site->address == site->start)
        return AUX_NO_FRAME;
    for (size_t i = frames->list.count; i--;) {
        const uint64_t at = aux_frame_waits_at(&frames->list.items[i]);
        if (aux_site_function_has(site, at) &&
            aux_unwind_landing_pad(&site->unwind, at - site->start) == site->address - site->start)
            return i;
    }
    return AUX_NO_FRAME;
}

/* Stands in a frame's filter for a setjmp() that has returned a second time. */
static uint64_t spent_bits(const struct aux_site *site)
{
    return aux_frame_call_bits(~site->address);
}

static size_t find_marked(const struct aux_frames *frames, const struct aux_site *site, size_t most,
                          uint64_t bits)
{
    for (size_t i = frames->list.count; site->follows_call && i-- > lowest(frames, most);) {
        const struct aux_frame *frame = &frames->list.items[i];
        const bool near =
            frame->resume - site->address + UNKNOWN_FUNCTION_REACH < 2 * UNKNOWN_FUNCTION_REACH;
        if ((frame->calls & bits) == bits && (site->unwind.size ? belongs(frames, i, site) : near))
            return i;
    }
    return AUX_NO_FRAME;
}

size_t aux_frames_find_setter(const struct aux_frames *frames, const struct aux_site *site,
                              size_t most)
{
    const size_t index = find_marked(frames, site, most, aux_frame_call_bits(site->address));
    return index != AUX_NO_FRAME ? index : find_marked(frames, site, most, spent_bits(site));
}

void aux_frames_spend_setjmp(struct aux_frames *frames, const struct aux_site *site)
{
    frames->calls = (frames->calls & ~aux_frame_call_bits(site->address)) | spent_bits(site);
}

size_t aux_frames_find_inner(const struct aux_frames *frames, const struct aux_site *site)
{
    for (size_t i = frames->list.count; i--;)
        if (belongs(frames, i, site))
            return i;
    return AUX_NO_FRAME;
}

size_t aux_frames_find_outer(const struct aux_frames *frames, const struct aux_site *site)
{
    for (size_t i = 0; i < frames->list.count; i++)
        if (belongs(frames, i, site))
            return i;
    return AUX_NO_FRAME;
}
