/* The ways in which our own reports write numbers, times and gaps. */
#pragma once

#include "analyse/gaps.h"

/* With commas between the thousands, at the right of `width` columns. */
void aux_text_count(struct aux_text *text, uint64_t count, int width);
/* Seconds, to nine places. */
void aux_text_time(struct aux_text *text, uint64_t time);
/* Nanoseconds to three digits, as in "1.25 ms", at the right of `width` columns. */
void aux_text_duration(struct aux_text *text, uint64_t duration, int width);
/* "thread 7 (ls), CPU 2, time 1.500000000, address 0x401000", as far as each is known. */
void aux_text_gap_place(struct aux_text *text, const struct aux_gap *gap);

/* "trigger", "crash" and so on, for any number that a file may hold. */
const char *aux_mark_cause_name(uint32_t cause);

static inline const char *aux_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
