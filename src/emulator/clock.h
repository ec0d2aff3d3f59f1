/* The clock that the recorder and the plugin share. */
#pragma once

#include <stdint.h>
#include <time.h>

/* In nanoseconds. */
static inline uint64_t aux_real_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
