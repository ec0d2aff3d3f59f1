#include "base/vec.h"

#include <string.h>

bool aux_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    /* `items` is the address of a pointer of some other type, so it is copied as bytes. */
    void *array;
    memcpy(&array, items, sizeof array);
    const size_t grown = AUX_MAX(needed, 2 * *capacity);
    array = reallocarray(array, grown, item_size);
    if (!array)
        return false;
    memcpy(items, &array, sizeof array);
    *capacity = grown;
    return true;
}

size_t aux_vec_rank(const uint64_t *first_key, size_t count, size_t stride, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)first_key + middle * stride) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
