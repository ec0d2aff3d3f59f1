#include "synth/stack_shelf.h"

#include <string.h>

void aux_shelf_deinit(struct aux_shelf *shelf)
{
    aux_shelf_keep(shelf, 0);
    free(shelf->stacks.items);
}

bool aux_shelf_put(struct aux_shelf *shelf, struct aux_frames *frames)
{
    frames->calls = frames->kept = 0;
    if (!frames->list.count)
        return true;
    if (!AUX_PUSH(&shelf->stacks, *frames))
        return false;
    shelf->room += frames->list.capacity;
    *frames = (struct aux_frames){0};
    while (shelf->room > (size_t)2 * AUX_STACK_MOST_FRAMES)
        aux_shelf_drop(shelf, 0);
    return true;
}

struct aux_frames aux_shelf_take(struct aux_shelf *shelf, size_t index)
{
    struct aux_frames *slot = &shelf->stacks.items[index];
    const struct aux_frames frames = *slot;
    memmove(slot, slot + 1, (--shelf->stacks.count - index) * sizeof *slot);
    shelf->room -= frames.list.capacity;
    return frames;
}

void aux_shelf_drop(struct aux_shelf *shelf, size_t index)
{
    free(aux_shelf_take(shelf, index).list.items);
}

void aux_shelf_keep(struct aux_shelf *shelf, size_t count)
{
    while (shelf->stacks.count > count)
        aux_shelf_drop(shelf, shelf->stacks.count - 1);
}
