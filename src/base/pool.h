/* The worker pool. */
#pragma once

enum {
    AUX_MAX_WORKERS = 1024
};

/*
 * Calls work(self, i) for each i below `count`, each on a thread of its own, and waits for them.
 * The caller's thread is worker 0. If the system refuses a thread the later workers do not run, so
 * any one worker must be able to finish the job.
 */
void aux_pool_run(unsigned count, void (*work)(void *self, unsigned worker), void *self);

/* How many CPUs this process may run on. */
unsigned aux_available_cpus(void);
