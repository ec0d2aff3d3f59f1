#include "data/build_id.h"

#include <stdio.h>

bool aux_build_id_set(struct aux_build_id *id, struct aux_bytes field, size_t size)
{
    if (size > field.size || size > AUX_BUILD_ID_MAX)
        return false;
    *id = (struct aux_build_id){.size = (uint8_t)size};
    if (size)
        memcpy(id->bytes, field.data, size);
    return true;
}

static uint8_t padded_byte(const struct aux_build_id *id, unsigned index)
{
    return index < id->size ? id->bytes[index] : 0;
}

bool aux_build_id_equal(const struct aux_build_id *a, const struct aux_build_id *b)
{
    for (unsigned i = 0; i < AUX_BUILD_ID_MAX; i++)
        if (padded_byte(a, i) != padded_byte(b, i))
            return false;
    return true;
}

const char *aux_build_id_format(const struct aux_build_id *id, char text[AUX_BUILD_ID_TEXT])
{
    text[0] = '\0';
    for (size_t i = 0; i < id->size; i++)
        snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
    return text;
}
