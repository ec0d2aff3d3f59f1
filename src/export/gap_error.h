/* perf's codes and words for gaps, which scripts look for. Our cause and its cure go to stderr. */
#pragma once

#include "flow/event.h"

struct aux_gap_error {
    uint32_t code;
    const char *message;
};

static inline struct aux_gap_error aux_gap_error(enum aux_gap_cause cause)
{
    static const struct aux_gap_error errors[AUX_GAP_CAUSE_COUNT] = {
        [AUX_GAP_NO_SYNC] = {3, "Bad packet"},
        [AUX_GAP_BAD_PACKET] = {3, "Bad packet"},
        [AUX_GAP_UNKNOWN_SOURCE] = {3, "Bad packet"},
        [AUX_GAP_WRONG_CONFIGURATION] = {3, "Bad packet"},
        [AUX_GAP_MISSING_CODE] = {5, "Failed to get instruction"},
        [AUX_GAP_WRONG_BINARY] = {5, "Failed to get instruction"},
        [AUX_GAP_BAD_INSTRUCTION] = {5, "Failed to get instruction"},
        [AUX_GAP_MISMATCH] = {6, "Trace doesn't match instruction"},
        [AUX_GAP_OVERFLOW] = {7, "Overflow packet"},
        [AUX_GAP_LOST_DATA] = {8, "Lost trace data"},
        [AUX_GAP_ENDLESS_LOOP] = {10, "Never-ending loop"},
        [AUX_GAP_UNTRACED_PATH] = {8, "Lost trace data"},
    };
    return errors[cause];
}
