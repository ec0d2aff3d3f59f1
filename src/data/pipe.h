/* Input that can be read only once, in a buffer of fixed size. */
#pragma once

#include "data/spool.h"

enum {
    AUX_PIPE_BUFFER_SIZE = 256 << 10 /* Much more than the 64 KB that a record can take. */
};

struct aux_pipe {
    int descriptor;
    const char *name;
    struct aux_spool spool;
    uint64_t offset;   /* In the input, of the first byte that has not been taken. */
    size_t start, end; /* In `buffer`, of the bytes that have not been taken. */
    bool ended;
    uint8_t buffer[AUX_PIPE_BUFFER_SIZE];
};

/* It reads a duplicate of `descriptor`. `name` must outlast it. */
AUX_MUST_USE struct aux_error *aux_pipe_create(int descriptor, const char *name,
                                               struct aux_pipe **result);
void aux_pipe_destroy(struct aux_pipe *pipe);

/* What has arrived and not been taken. It stays in place until the next wait, even once taken. */
static inline struct aux_bytes aux_pipe_bytes(const struct aux_pipe *pipe)
{
    return (struct aux_bytes){pipe->buffer + pipe->start, pipe->end - pipe->start};
}

static inline void aux_pipe_take(struct aux_pipe *pipe, size_t size)
{
    pipe->start += size;
    pipe->offset += size;
}

/* Waits until `size` bytes have arrived, or the input has ended. They must fit in the buffer. */
AUX_MUST_USE struct aux_error *aux_pipe_wait(struct aux_pipe *pipe, size_t size);
/* Whether a wait for one more byte would return at once. */
bool aux_pipe_readable(const struct aux_pipe *pipe);
/* Takes `size` bytes, or as many as come before the end, into the spool. */
AUX_MUST_USE struct aux_error *aux_pipe_spool(struct aux_pipe *pipe, uint64_t size,
                                              struct aux_bytes *payload);
