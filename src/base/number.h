/* Numbers as people write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All of `text`, in hexadecimal after 0x and otherwise in decimal. */
bool aux_parse_number(const char *text, uint64_t *number);
