/* The records other than samples, as `script --show-*-events` prints them. */
#pragma once

#include "base/text.h"
#include "data/record.h"

/* A bit for each option. */
enum aux_shown_records {
    AUX_SHOW_TASK = 1 << 0,
    AUX_SHOW_MMAP = 1 << 1,
    AUX_SHOW_SWITCH = 1 << 2,
    AUX_SHOW_NAMESPACE = 1 << 3,
    AUX_SHOW_CGROUP = 1 << 4,
    AUX_SHOW_LOST = 1 << 5,
    AUX_SHOW_ROUND = 1 << 6, /* These lines have no leading columns. */
    AUX_SHOW_BPF = 1 << 7,
    AUX_SHOW_TEXT_POKE = 1 << 8,
};

/* The options that show this type of record, any one of which is enough. 0 if none does. */
unsigned aux_record_shown_by(uint32_t type);

/* Appends what follows the leading columns, and a newline. Some records take several lines. */
void aux_record_line(const struct aux_record *record, struct aux_text *out);
