/*
 * A format that spells out each stack grows with the square of a recursion's depth: one that
 * overflows its stack would take hundreds of gigabytes. In a flame graph it would crowd out all
 * the other frames.
 */
#pragma once

#include "analyse/profile.h"

enum {
    AUX_SPELLED_DEPTH = 2000
};

/*
 * Counts the stacks that are deeper than AUX_SPELLED_DEPTH. If there are any, fills the empty
 * `shorter` with a copy in which each has so many of its outer frames, "[deeper frames]", and its
 * innermost. False when memory runs out.
 */
AUX_MUST_USE bool aux_profile_shorten(const struct aux_profile *profile,
                                      struct aux_profile *shorter, size_t *too_deep);
