/* libtraceevent prints by the offsets, lengths and divisors in a sample, and checks few of them. */
#pragma once

#include "base/bytes.h"

struct tep_event;
struct tep_format_field;

/* False if the field is not a number, or `raw` does not hold it. */
bool aux_raw_number(struct aux_bytes raw, const struct tep_format_field *field, uint64_t *value);

/* Whether the library can print `raw` in this format. Its lock must be held. */
bool aux_raw_fits(struct aux_bytes raw, struct tep_event *format);
