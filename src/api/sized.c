#include "api/sized.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

enum {
    MAX_SIZE = 4096 /* A larger size was never set. */
};

/* Any other size would cut a field. */
static bool is_possible(size_t size)
{
    return size && size <= MAX_SIZE && size % sizeof size == 0;
}

static size_t size_of(const void *theirs)
{
    size_t size;
    memcpy(&size, theirs, sizeof size);
    return size;
}

struct aux_error *aux_sized_check(const void *theirs, const char *name)
{
    if (!theirs || is_possible(size_of(theirs)))
        return NULL;
    return aux_error_create(AUX_ERROR_USAGE, "struct %s has a size of %zu: set it with sizeof",
                            name, size_of(theirs));
}

struct aux_error *aux_sized_read(void *ours, size_t size, const void *theirs, const char *name)
{
    memset(ours, 0, size);
    if (!theirs)
        return NULL;
    AUX_TRY(aux_sized_check(theirs, name));
    const size_t given = size_of(theirs);
    for (size_t at = size; at < given; at++)
        if (((const uint8_t *)theirs)[at])
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "struct %s sets a field at offset %zu, which needs a later "
                                    "libauxtrace than " AUX_VERSION,
                                    name, at);
    memcpy(ours, theirs, AUX_MIN(size, given));
    return NULL;
}

bool aux_sized_write(void *theirs, const void *ours, size_t size)
{
    const size_t given = theirs ? size_of(theirs) : 0;
    if (!is_possible(given))
        return !theirs;
    memset(theirs, 0, given);
    memcpy(theirs, ours, AUX_MIN(size, given));
    memcpy(theirs, &given, sizeof given);
    return true;
}

struct aux_error *aux_check_flags(uint64_t flags, uint64_t known, const char *name)
{
    if (flags & ~known)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "struct %s sets the flags %#" PRIx64
                                ", which need a later libauxtrace than " AUX_VERSION,
                                name, flags & ~known);
    return NULL;
}
