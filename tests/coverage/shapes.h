/* Inlined at every level of optimisation. */
#pragma once

void rare(int value);
int work(int rounds);

static inline __attribute__((always_inline)) int clamp(int value, int most)
{
    if (value > most) {
        rare(value);
        return most;
    }
    if (value < -1000)
        rare(-value);
    return value;
}
