#include "data/writer.h"

enum {
    STRING_ALIGNMENT = 64
};

void aux_put_u32(struct aux_text *bytes, uint32_t value)
{
    aux_text_append(bytes, (const char *)&value, sizeof value);
}

void aux_put_u64(struct aux_text *bytes, uint64_t value)
{
    aux_text_append(bytes, (const char *)&value, sizeof value);
}

void aux_put_bytes(struct aux_text *bytes, struct aux_bytes more)
{
    if (more.size)
        aux_text_append(bytes, (const char *)more.data, more.size);
}

void aux_put_zeros(struct aux_text *bytes, size_t count)
{
    char *room = aux_text_room(bytes, count);
    if (room) {
        memset(room, 0, count);
        bytes->count += count;
    }
}

void aux_put_padding(struct aux_text *bytes, size_t alignment)
{
    aux_put_zeros(bytes, (alignment - bytes->count % alignment) % alignment);
}

void aux_put_string(struct aux_text *bytes, const char *string)
{
    const size_t length = strlen(string);
    const size_t zeros = STRING_ALIGNMENT - length % STRING_ALIGNMENT;
    aux_put_u32(bytes, (uint32_t)(length + zeros));
    aux_text_add(bytes, string);
    aux_put_zeros(bytes, zeros);
}

void aux_put_name(struct aux_text *bytes, const char *name)
{
    aux_text_add(bytes, name);
    aux_put_zeros(bytes, sizeof(uint64_t) - strlen(name) % sizeof(uint64_t));
}

size_t aux_put_record_start(struct aux_text *bytes, uint32_t type, uint16_t misc)
{
    const size_t start = bytes->count;
    const struct perf_event_header header = {.type = type, .misc = misc};
    aux_text_append(bytes, (const char *)&header, sizeof header);
    return start;
}

void aux_put_record_end(struct aux_text *bytes, size_t start)
{
    aux_put_zeros(bytes, (start - bytes->count) % sizeof(uint64_t));
    bytes->failed |= bytes->count - start > AUX_RECORD_MAX;
    const uint16_t size = (uint16_t)(bytes->count - start);
    if (!bytes->failed)
        memcpy(bytes->items + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}
