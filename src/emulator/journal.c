#include "emulator/journal.h"

#include "base/table.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/shm.h>

void aux_semaphore_wait(sem_t *semaphore, uint64_t deadline)
{
    const struct timespec until = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)};
    while (sem_clockwait(semaphore, CLOCK_MONOTONIC, &until) != 0 && errno == EINTR)
        continue;
}

void aux_life_begin(pthread_mutex_t *life)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(life, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(life);
}

bool aux_life_is_over(pthread_mutex_t *life)
{
    const int status = pthread_mutex_trylock(life);
    if (status == EOWNERDEAD)
        pthread_mutex_consistent(life);
    if (status == 0 || status == EOWNERDEAD)
        pthread_mutex_unlock(life);
    return status != EBUSY;
}

uint64_t aux_journals_layout(void)
{
    return aux_hash_bytes(AUX_VERSION, sizeof AUX_VERSION) ^ sizeof(struct aux_journals);
}

struct aux_journals *aux_journals_attach(int id)
{
    void *journals = shmat(id, NULL, 0);
    if ((intptr_t)journals == -1)
        return NULL;
    madvise(journals, sizeof(struct aux_journals), MADV_DONTDUMP);
    return journals;
}
