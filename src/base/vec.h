/* A growing array of any type. All zeros is an empty one. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define AUX_VEC(type)                                                                              \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot take them. */            \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `extra` more items. False when memory runs out, with the array unchanged. */
#define AUX_RESERVE(vec, extra)                                                                    \
    (AUX_LIKELY((vec)->capacity - (vec)->count >= (extra)) ||                                      \
     aux_vec_grow(&(vec)->items, &(vec)->capacity, (vec)->count + (extra), sizeof *(vec)->items))

/* Appends a value. False when memory runs out. */
#define AUX_PUSH(vec, ...)                                                                         \
    (AUX_RESERVE(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

#define AUX_LAST(vec) ((vec)->items[(vec)->count - 1])

/* Loops with `item` pointing at each item in turn. */
#define AUX_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define AUX_SORT(vec, compare)                                                                     \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

/*
 * For an array sorted by the uint64_t `member`: how many items have it at or below `key`.
 */
#define AUX_RANK(vec, member, key)                                                                 \
    ((vec)->count ? aux_vec_rank(&(vec)->items->member, (vec)->count, sizeof *(vec)->items, key)   \
                  : 0)

AUX_MUST_USE bool aux_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
size_t aux_vec_rank(const uint64_t *first_key, size_t count, size_t stride, uint64_t key);
