/* A profile as a flame graph: threads joined by name, and the narrowest frames left out. */
#pragma once

#include "analyse/profile.h"
#include "base/error.h"

struct aux_flame_frame {
    struct aux_cost total;
    float share; /* Of all the instructions or of all the time, whichever is more. */
    uint32_t depth;
};

struct aux_flame {
    struct aux_profile profile;
    struct aux_flame_frame *frames; /* One for each of the profile's nodes. */
    float *shares;                  /* Those of the frames, from the greatest. */
    size_t too_deep;                /* How many stacks were shortened. */
};

/* Fills `flame`, which starts as all zeros and must be deinitialised even on failure. */
AUX_MUST_USE struct aux_error *aux_flame_compute(struct aux_flame *flame,
                                                 const struct aux_profile *profile);
void aux_flame_deinit(struct aux_flame *flame);

/* No more than `room` frames have a share above this. A frame's is never above its parent's. */
static inline float aux_flame_floor(const struct aux_flame *flame, size_t room)
{
    return room < flame->profile.nodes.count ? flame->shares[room] : -1;
}
