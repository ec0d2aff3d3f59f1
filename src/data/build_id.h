/* The GNU build id that tells one build of a binary from another. */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    AUX_BUILD_ID_MAX = 20, /* perf keeps no more of a longer id. */
    AUX_BUILD_ID_TEXT = 2 * AUX_BUILD_ID_MAX + 1,
};

struct aux_build_id {
    uint8_t size; /* Zero when the id is not known. */
    uint8_t bytes[AUX_BUILD_ID_MAX];
};

/* Takes the first `size` bytes of `field`. False if either of the two has no room for so many. */
bool aux_build_id_set(struct aux_build_id *id, struct aux_bytes field, size_t size);
/* Ignores zeros at the end, because perf before 5.11 pads every id to 20 bytes. */
bool aux_build_id_equal(const struct aux_build_id *a, const struct aux_build_id *b);
/* Writes the id in lower-case hex, and returns `text`. */
const char *aux_build_id_format(const struct aux_build_id *id, char text[AUX_BUILD_ID_TEXT]);
