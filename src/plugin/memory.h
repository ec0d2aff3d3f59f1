/* The guest's memory. With a 64-bit guest, its addresses are the host's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline void *aux_guest_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Copies what is readable of `size` bytes, which span two pages at most, and returns how much. */
size_t aux_guest_read(uint64_t address, void *result, size_t size);
bool aux_guest_holds_string(uint64_t address);
/* A list of strings up to a null pointer. The list may itself be null. */
bool aux_guest_holds_strings(uint64_t address);

/* A line of /proc/self/maps, where the guest's code is not executable. */
struct aux_host_mapping {
    uint64_t start, end, offset;
    const char *access; /* Starts like "rw-p". */
    const char *path;
};

/* Calls `visit` for each mapping, from the lowest, until it returns true. */
void aux_host_mappings(bool (*visit)(void *self, const struct aux_host_mapping *mapping),
                       void *self);

/* Undoes the masking of variables. Call it before the guest's first instruction. */
void aux_guest_unmask_environment(void);
