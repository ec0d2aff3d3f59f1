/* Numbers keys from 0, in the order in which they are first seen. All zeros is an empty one. */
#pragma once

#include "base/table.h"

struct aux_numbering {
    struct aux_table table; /* Its values are no addresses, but one more than each number. */
    bool failed;            /* Memory ran out. It stays set, so a caller checks once. */
};

static inline void aux_numbering_deinit(struct aux_numbering *numbering)
{
    aux_table_deinit(&numbering->table);
}

static inline size_t aux_number_of(struct aux_numbering *numbering, uint64_t key, bool *is_new)
{
    const uintptr_t known = (uintptr_t)aux_table_get(&numbering->table, key);
    *is_new = !known;
    if (known)
        return known - 1;
    const size_t number = numbering->table.count;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    numbering->failed |= !aux_table_put(&numbering->table, key, (void *)(number + 1));
    return number;
}
