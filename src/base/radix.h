/* A sort by an integer key, for arrays on which qsort() would show. */
#pragma once

#include "base/vec.h"

/* Sorts by the uint64_t `member`, and keeps the order of equal items. False for no memory. */
#define AUX_SORT_BY(vec, member)                                                                   \
    aux_radix_sort((vec)->items, (vec)->count, sizeof *(vec)->items,                               \
                   offsetof(__typeof__(*(vec)->items), member))

AUX_MUST_USE bool aux_radix_sort(void *items, size_t count, size_t item_size, size_t key_offset);
