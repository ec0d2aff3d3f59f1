#include "decode/etm/port.h"

enum {
    DSTREAM_RECORD = 512,
    DSTREAM_TRACE = 504,
    /* It would be the id 0x7f, which is reserved so that only syncs have it in an even byte. */
    SYNC_BYTE = 0xff,
};

static const uint32_t FRAME_SYNC = 0xffffff7f;

/* Gives a frame that this byte completes, or NULL. */
static const uint8_t *take_byte(struct aux_port *port, uint8_t byte)
{
    port->recent = port->recent << 8 | byte;
    if (port->recent == FRAME_SYNC) {
        const bool slipped = port->synced && (port->filled || !port->is_mid_pair);
        port->synced = true;
        port->is_mid_pair = false;
        port->filled = 0;
        return slipped ? aux_barrier_frame : NULL;
    }
    port->is_mid_pair = !port->is_mid_pair;
    const uint8_t even = (uint8_t)(port->recent >> 8);
    if (!port->synced || port->is_mid_pair || even == SYNC_BYTE)
        return NULL;
    port->frame[port->filled] = even;
    port->frame[port->filled + 1] = byte;
    port->filled = (port->filled + 2) % AUX_FRAME_SIZE;
    return port->filled ? NULL : port->frame;
}

size_t aux_port_align(struct aux_port *port, struct aux_bytes capture, uint8_t *frames)
{
    size_t size = 0;
    for (size_t i = 0; i < capture.size; i++, port->position++) {
        if (port->dstream && port->position % DSTREAM_RECORD >= DSTREAM_TRACE)
            continue;
        const uint8_t *frame = take_byte(port, capture.data[i]);
        /* A barrier is longer than the sync that causes it, and one says as much as several. */
        if (!frame || (frame == aux_barrier_frame && port->just_slipped))
            continue;
        port->just_slipped = frame == aux_barrier_frame;
        memcpy(frames + size, frame, AUX_FRAME_SIZE);
        size += AUX_FRAME_SIZE;
    }
    return size;
}
