/*
 * A capture of a trace port (TPIU). It starts anywhere, has frame syncs between its frames, and
 * has half syncs wherever the port was idle.
 */
#pragma once

#include "decode/etm/frame.h"

/* All zeros, and then `dstream`, is the start of a capture. */
struct aux_port {
    bool dstream; /* Arm's DSTREAM probe ends every 512 bytes with 8 of its own. */
    uint64_t position;
    uint32_t recent; /* The last four bytes, the newest lowest. */
    bool synced, is_mid_pair, just_slipped;
    uint8_t frame[AUX_FRAME_SIZE];
    size_t filled;
};

/*
 * Turns the next bytes of a capture into whole frames, with a barrier wherever the port slipped,
 * and returns their size, which is at most aux_max_aligned_size().
 */
size_t aux_port_align(struct aux_port *port, struct aux_bytes capture, uint8_t *frames);

/* At worst a barrier follows each frame, and the first frame was all but whole before. */
static inline size_t aux_max_aligned_size(size_t capture_size)
{
    return 2 * (capture_size + AUX_FRAME_SIZE);
}
