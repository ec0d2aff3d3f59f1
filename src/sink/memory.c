#include "sink/memory.h"

void aux_memory_deinit(struct aux_memory *memory)
{
    free(memory->extents.items);
}

bool aux_memory_add(struct aux_memory *memory, uint64_t address, struct aux_bytes bytes)
{
    /* No extent reaches the end of the address space, so its end is a number. */
    bytes.size = AUX_MIN(bytes.size, UINT64_MAX - address);
    return !bytes.size || AUX_PUSH(&memory->extents, (struct aux_extent){address, bytes});
}

static int by_address(const void *a, const void *b)
{
    const struct aux_extent *first = a, *second = b;
    return AUX_COMPARE(first->address, second->address);
}

static struct aux_bytes bytes_from(const struct aux_extent *extent, uint64_t address)
{
    const uint64_t skipped = AUX_MIN(address - extent->address, extent->bytes.size);
    return (struct aux_bytes){extent->bytes.data + skipped, extent->bytes.size - skipped};
}

/* A vmcore can give the same bytes any number of addresses. */
static uint64_t span_of(const struct aux_memory *memory)
{
    uintptr_t low = UINTPTR_MAX, high = 0;
    AUX_EACH (extent, &memory->extents) {
        low = AUX_MIN(low, (uintptr_t)extent->bytes.data);
        high = AUX_MAX(high, (uintptr_t)extent->bytes.data + extent->bytes.size);
    }
    return high ? high - low : 0;
}

void aux_memory_seal(struct aux_memory *memory)
{
    AUX_SORT(&memory->extents, by_address);
    size_t kept = 0;
    uint64_t end = 0;
    memory->size = 0;
    AUX_EACH (extent, &memory->extents) {
        const uint64_t address = AUX_MAX(extent->address, end);
        const struct aux_bytes bytes = bytes_from(extent, address);
        if (bytes.size) {
            memory->extents.items[kept++] = (struct aux_extent){address, bytes};
            memory->size += bytes.size;
            end = address + bytes.size;
        }
    }
    memory->extents.count = kept;
    const uint64_t span = span_of(memory);
    memory->size = AUX_MIN(memory->size, span);
}

/* As many of the `size` bytes at `address` as lie together. None if the first is absent. */
static struct aux_bytes piece_at(const struct aux_memory *memory, uint64_t address, uint64_t size)
{
    const size_t rank = AUX_RANK(&memory->extents, address, address);
    if (!rank)
        return (struct aux_bytes){0};
    struct aux_bytes piece = bytes_from(&memory->extents.items[rank - 1], address);
    piece.size = AUX_MIN(piece.size, size);
    return piece;
}

bool aux_memory_holds(const struct aux_memory *memory, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        const struct aux_bytes piece = piece_at(memory, address + done, size - done);
        if (!piece.size)
            return false;
        done += piece.size;
    }
    return true;
}

bool aux_memory_load(const struct aux_memory *memory, uint64_t address, size_t size,
                     uint64_t *value)
{
    *value = 0;
    for (size_t done = 0; done < size;) {
        const struct aux_bytes piece = piece_at(memory, address + done, size - done);
        if (!piece.size)
            return false;
        *value |= aux_load_le(piece.data, piece.size) << 8 * done;
        done += piece.size;
    }
    return true;
}

/* Pages that follow one another in the image become one range. */
static bool append_range(struct aux_ranges *ranges, struct aux_bytes piece)
{
    if (!ranges->count || AUX_LAST(ranges).data + AUX_LAST(ranges).size != piece.data)
        return AUX_PUSH(ranges, piece);
    AUX_LAST(ranges).size += piece.size;
    return true;
}

bool aux_memory_append(const struct aux_memory *memory, uint64_t address, uint64_t size,
                       struct aux_ranges *ranges)
{
    for (uint64_t done = 0; done < size;) {
        const struct aux_bytes piece = piece_at(memory, address + done, size - done);
        if (!piece.size || !append_range(ranges, piece))
            return false;
        done += piece.size;
    }
    return true;
}
