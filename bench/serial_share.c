/*
 * Linked into a copy of auxtrace with `ld --wrap`, this times the work that more cores could share.
 * That is whatever a pool's worker does while it holds no lock, and is in none of the stages that
 * take one batch at a time. The benchmark counts all the rest of the process as serial, from exec
 * to exit. Run it with -j1. It prints CPU seconds as JSON, on the last line of stderr.
 */
#include "base/pool.h"
#include "session/consumer.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum phase {
    LAUNCH, /* Up to main(). */
    READING,
    PARALLEL,
    LOCKED,
    IN_ORDER,
    CLOSING,
    PHASE_COUNT,
};

static struct {
    enum phase phase;
    double since, seconds[PHASE_COUNT];
    unsigned locks; /* Held by the worker. */
    const struct aux_consumer *consumer;
} meter;

/* Returns the phase that it ends. */
static enum phase enter(enum phase phase)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    const double now = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    const enum phase ended = meter.phase;
    meter.seconds[ended] += now - meter.since;
    meter.since = now;
    meter.phase = phase;
    return ended;
}

static struct aux_error *leave(enum phase outer, struct aux_error *result)
{
    enter(outer);
    return result;
}

static struct aux_error *admit(void *self, const struct aux_queue *queue, struct aux_batch *batch)
{
    const enum phase outer = enter(IN_ORDER);
    return leave(outer, meter.consumer->admit(self, queue, batch));
}

static struct aux_error *order(void *self, struct aux_merge *events, struct aux_ordered *ordered)
{
    const enum phase outer = enter(IN_ORDER);
    return leave(outer, meter.consumer->order(self, events, ordered));
}

static struct aux_error *render(void *self, unsigned worker, struct aux_merge *events,
                                struct aux_text *text)
{
    const enum phase outer = enter(IN_ORDER);
    return leave(outer, meter.consumer->render(self, worker, events, text));
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker chooses these names. */
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(aux_session_run);
WRAP(aux_text_flush);
WRAP(aux_pool_run);
WRAP(pthread_mutex_lock);
WRAP(pthread_mutex_unlock);

struct aux_error *__wrap_aux_session_run(struct aux_session *session,
                                         const struct aux_consumer *consumer,
                                         const struct aux_run_options *options)
{
    struct aux_consumer timed = *consumer;
    meter.consumer = consumer;
    timed.admit = consumer->admit ? admit : NULL;
    timed.order = consumer->order ? order : NULL;
    timed.render = consumer->render && consumer->renders_in_order ? render : consumer->render;
    return leave(CLOSING, __real_aux_session_run(session, &timed, options));
}

struct aux_error *__wrap_aux_text_flush(struct aux_text *text, const struct aux_writer *writer)
{
    const enum phase outer = enter(IN_ORDER);
    return leave(outer, __real_aux_text_flush(text, writer));
}

void __wrap_aux_pool_run(unsigned count, void (*work)(void *self, unsigned worker), void *self)
{
    const enum phase outer = enter(PARALLEL);
    __real_aux_pool_run(count, work, self);
    enter(outer);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (!meter.locks++ && meter.phase == PARALLEL)
        enter(LOCKED);
    return __real_pthread_mutex_lock(mutex);
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    const int result = __real_pthread_mutex_unlock(mutex);
    if (!--meter.locks && meter.phase == LOCKED)
        enter(PARALLEL);
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

__attribute__((constructor)) static void start(void)
{
    enter(READING);
}

__attribute__((destructor)) static void report(void)
{
    enter(CLOSING);
    const double *seconds = meter.seconds;
    fprintf(stderr,
            "{\"launch\": %f, \"reading\": %f, \"parallel\": %f, \"locked\": %f, "
            "\"in order\": %f}\n",
            seconds[LAUNCH], seconds[READING], seconds[PARALLEL], seconds[LOCKED],
            seconds[IN_ORDER]);
}
