/* The mark that an ETR's trace has where it wrapped. */
#pragma once

#include <stdint.h>

enum {
    AUX_FRAME_SIZE = 16 /* Of CoreSight's formatter. */
};

/* Four frame syncs, which make a deformatter start afresh. */
extern const uint8_t aux_barrier_frame[AUX_FRAME_SIZE];
