#include "sink/shared.h"

#include <errno.h>
#include <string.h>

static int init_lock(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;
    int status = pthread_mutexattr_init(&attributes);
    if (status)
        return status;
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    status = pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return status;
}

struct aux_error *aux_shared_sink_init(struct aux_shared_sink *shared, struct aux_window window,
                                       const struct aux_sink_setup *setup)
{
    AUX_TRY(aux_sink_init(&shared->sink, window, setup));
    memset(shared->attached, 0, sizeof shared->attached);
    const int status = init_lock(&shared->lock);
    return status ? aux_error_system(status, "cannot make the lock of a shared sink") : NULL;
}

struct aux_sink *aux_shared_sink_lock(struct aux_shared_sink *shared, struct aux_window window)
{
    if (pthread_mutex_lock(&shared->lock) == EOWNERDEAD) {
        aux_sink_resume(&shared->sink, window);
        pthread_mutex_consistent(&shared->lock);
    }
    return &shared->sink;
}

void aux_shared_sink_unlock(struct aux_shared_sink *shared)
{
    pthread_mutex_unlock(&shared->lock);
}

static unsigned set_attached(struct aux_shared_sink *shared, struct aux_window window,
                             unsigned source, bool attached)
{
    aux_shared_sink_lock(shared, window);
    shared->attached[source] = attached;
    unsigned count = 0;
    for (size_t i = 0; i < AUX_SINK_SOURCES; i++)
        count += shared->attached[i];
    aux_shared_sink_unlock(shared);
    return count;
}

unsigned aux_shared_sink_attach(struct aux_shared_sink *shared, struct aux_window window,
                                unsigned source)
{
    return set_attached(shared, window, source, true);
}

unsigned aux_shared_sink_detach(struct aux_shared_sink *shared, struct aux_window window,
                                unsigned source)
{
    return set_attached(shared, window, source, false);
}
