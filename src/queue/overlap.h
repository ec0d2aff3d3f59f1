/* Two snapshots of one ring repeat whatever trace stayed in it between them. */
#pragma once

#include "queue/format.h"

enum {
    /* perf rounds each buffer's size up to this with zeros. */
    AUX_BUFFER_ALIGNMENT = 8
};

struct aux_overlap {
    size_t repeated; /* The bytes at the start of the later one that bring nothing new, or 0. */
    size_t padding;  /* The zeros at the end of the earlier one that the later one lacks. */
};

/* How many zeros at the end of a buffer may be perf's, and not trace. */
size_t aux_possible_padding(struct aux_bytes buffer);

struct aux_overlap aux_find_overlap(const struct aux_decoder *decoder, struct aux_bytes earlier,
                                    struct aux_bytes later);
