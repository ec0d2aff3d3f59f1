/*
 * What joins the unit's own thread to the recorder's. The unit's thread holds the lock whenever it
 * works, so the recorder pauses it by taking the lock.
 */
#pragma once

#include "data/note.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/eventfd.h>

struct aux_software_link {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* The unit's thread waits for it. */
    pthread_cond_t settled; /* The recorder waits for it. */
    int attention;          /* An eventfd that ends the recorder's wait. */
    _Atomic bool wanted;    /* The recorder is waiting for the lock. */
    _Atomic uint64_t now;   /* The virtual time, which no packet or record has passed. */

    /* Real times: up to when the recorder wants the journals replayed, and up to when they are. */
    uint64_t goal, reached;
    bool stalled; /* The unit's thread cannot go on until the recorder acts. */

    bool abandoned; /* Nobody will drain the rings again. */
    bool triggered; /* The unit stands still until the snapshot is taken. */
    struct aux_mark trigger;
};

/* For the unit's thread: lets the recorder act. False if it never will. */
static inline bool aux_link_await_recorder(struct aux_software_link *link)
{
    eventfd_write(link->attention, 1);
    link->stalled = true;
    pthread_cond_signal(&link->settled);
    if (!link->abandoned)
        pthread_cond_wait(&link->changed, &link->lock);
    link->stalled = false;
    return !link->abandoned;
}

/* For the unit's thread. A mutex is not fair, so merely unlocking it would not do. */
static inline void aux_link_give_way(struct aux_software_link *link)
{
    while (link->wanted)
        pthread_cond_wait(&link->changed, &link->lock);
}

static inline void aux_link_tell_progress(struct aux_software_link *link, uint64_t reached)
{
    if (link->reached < link->goal && reached >= link->goal) {
        link->wanted = true;
        pthread_cond_signal(&link->settled);
    }
    link->reached = reached;
}

static inline void aux_link_tell_time(struct aux_software_link *link, uint64_t time)
{
    if (time > link->now)
        link->now = time;
}

/* For the recorder's thread. */
static inline void aux_link_enter(struct aux_software_link *link)
{
    link->wanted = true;
    pthread_mutex_lock(&link->lock);
    link->wanted = false;
}

/* Between entering and leaving: lets the unit's thread work until it has reached `goal`. */
static inline void aux_link_catch_up(struct aux_software_link *link, uint64_t goal)
{
    link->goal = goal;
    pthread_cond_signal(&link->changed);
    while (link->reached < goal && !link->stalled)
        pthread_cond_wait(&link->settled, &link->lock);
    link->goal = 0;
    link->wanted = false;
}

static inline void aux_link_leave(struct aux_software_link *link)
{
    pthread_cond_signal(&link->changed);
    pthread_mutex_unlock(&link->lock);
}
