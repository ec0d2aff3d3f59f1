/*
 * The CoreSight trace formatter, which interleaves the bytes of many sources in frames of 16 bytes:
 * Arm IHI 0029, "Trace Formatter".
 */
#pragma once

#include "base/bytes.h"

enum {
    AUX_FORMATTER_FRAME = 16
};

/* All zeros is a new one. */
struct aux_formatter {
    uint8_t frame[AUX_FORMATTER_FRAME]; /* The one that is not yet full. */
    unsigned used;
};

/* The most that one call of either function below writes, for so many bytes. */
#define AUX_FORMATTED_SIZE(size) (((size) / (AUX_FORMATTER_FRAME - 1) + 2) * AUX_FORMATTER_FRAME)

/*
 * Each writes the frames that fill up at `at`, and returns their end. `trace` is not empty. Its id
 * is given each time, so a buffer that has wrapped soon says whose its bytes are.
 */
uint8_t *aux_formatter_add(struct aux_formatter *formatter, uint8_t *at, uint8_t id,
                           struct aux_bytes trace);
/* Fills the last frame with padding, and adds one frame that holds nothing else. */
uint8_t *aux_formatter_stop(struct aux_formatter *formatter, uint8_t *at);
