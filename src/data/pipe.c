#include "data/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

struct aux_error *aux_pipe_create(int descriptor, const char *name, struct aux_pipe **result)
{
    struct aux_pipe *pipe = calloc(1, sizeof *pipe);
    AUX_TRY_ALLOC(pipe);
    pipe->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (pipe->descriptor < 0) {
        struct aux_error *error = aux_error_system(errno, "cannot read %s", name);
        free(pipe);
        return error;
    }
    pipe->name = name;
    aux_spool_init(&pipe->spool);
    *result = pipe;
    return NULL;
}

void aux_pipe_destroy(struct aux_pipe *pipe)
{
    if (!pipe)
        return;
    aux_spool_deinit(&pipe->spool);
    close(pipe->descriptor);
    free(pipe);
}

static bool poll_input(const struct aux_pipe *pipe, int timeout)
{
    struct pollfd input = {.fd = pipe->descriptor, .events = POLLIN};
    return poll(&input, 1, timeout) > 0;
}

struct aux_error *aux_pipe_wait(struct aux_pipe *pipe, size_t size)
{
    while (pipe->end - pipe->start < size && !pipe->ended) {
        memmove(pipe->buffer, pipe->buffer + pipe->start, pipe->end - pipe->start);
        pipe->end -= pipe->start;
        pipe->start = 0;
        const ssize_t count =
            read(pipe->descriptor, pipe->buffer + pipe->end, sizeof pipe->buffer - pipe->end);
        if (count >= 0)
            pipe->end += (size_t)count;
        else if (errno == EAGAIN)
            poll_input(pipe, -1);
        else if (errno != EINTR)
            return aux_error_system(errno, "cannot read %s", pipe->name);
        pipe->ended = count == 0;
    }
    return NULL;
}

bool aux_pipe_readable(const struct aux_pipe *pipe)
{
    return pipe->ended || poll_input(pipe, 0);
}

struct aux_error *aux_pipe_spool(struct aux_pipe *pipe, uint64_t size, struct aux_bytes *payload)
{
    AUX_TRY(aux_spool_begin(&pipe->spool, size));
    while (size) {
        AUX_TRY(aux_pipe_wait(pipe, 1));
        struct aux_bytes piece = aux_pipe_bytes(pipe);
        piece.size = AUX_MIN(piece.size, size);
        if (!piece.size)
            break;
        AUX_TRY(aux_spool_write(&pipe->spool, piece));
        aux_pipe_take(pipe, piece.size);
        size -= piece.size;
    }
    return aux_spool_end(&pipe->spool, payload);
}
