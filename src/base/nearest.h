/* The known names that are most like one which is not known, and may be mistyped. */
#pragma once

#include "base/text.h"

enum {
    AUX_NEAREST_COUNT = 5
};

/* All zeros, and then `wanted`, has been offered nothing. */
struct aux_nearest {
    const char *wanted;
    size_t count;
    struct aux_candidate {
        char *name;
        unsigned distance;
    } best[AUX_NEAREST_COUNT]; /* Nearest first, whatever the order of the offers. */
};

void aux_nearest_deinit(struct aux_nearest *nearest);

/*
 * Keeps a copy of `name` if it is among the nearest: if it, or what follows any "::" in it, is
 * a few slips of the hand from the wanted name, or contains it. False when memory runs out.
 */
AUX_MUST_USE bool aux_nearest_offer(struct aux_nearest *nearest, const char *name);
/* Appends "; did you mean a, b or c?", not escaped. False, with nothing added, if none is near. */
bool aux_nearest_suggest(const struct aux_nearest *nearest, struct aux_text *text);
