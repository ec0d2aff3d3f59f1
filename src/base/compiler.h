/* The few compiler extensions and generic helpers that every layer uses. */
#pragma once

#define AUX_PRINTF(format_index, first_argument)                                                   \
    __attribute__((format(printf, format_index, first_argument)))
#define AUX_MUST_USE __attribute__((warn_unused_result))
#define AUX_ALWAYS_INLINE inline __attribute__((always_inline))
#define AUX_COLD __attribute__((cold, noinline))
#define AUX_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define AUX_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define AUX_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define AUX_MIN(a, b) ((a) < (b) ? (a) : (b))
#define AUX_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort(). */
#define AUX_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
