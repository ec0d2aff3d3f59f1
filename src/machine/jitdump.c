#include "machine/jitdump.h"

#include <ctype.h>

enum {
    MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    PREFIX_SIZE = 16,
    FLAG_ARCH_TIMESTAMP = 1,
};

bool aux_jitdump_is_path(const char *path, int32_t *pid)
{
    const char *name = strrchr(path, '/');
    if (!name || strncmp(name, "/jit-", 5) != 0 || !isdigit((unsigned char)name[5]))
        return false;
    char *end;
    *pid = (int32_t)strtol(name + 5, &end, 10);
    return strcmp(end, ".dump") == 0 || strcmp(end, ".dump (deleted)") == 0;
}

static uint32_t read_u32(struct aux_cursor *cursor, bool swapped)
{
    const uint32_t value = aux_cursor_u32(cursor);
    return swapped ? __builtin_bswap32(value) : value;
}

static uint64_t read_u64(struct aux_cursor *cursor, bool swapped)
{
    const uint64_t value = aux_cursor_u64(cursor);
    return swapped ? __builtin_bswap64(value) : value;
}

bool aux_jitdump_header(struct aux_bytes file, struct aux_jitdump_header *header)
{
    struct aux_cursor cursor = aux_cursor_over(file);
    const uint32_t magic = aux_cursor_u32(&cursor);
    const bool swapped = magic == __builtin_bswap32(MAGIC);
    aux_cursor_u32(&cursor); /* The version. */
    header->swapped = swapped;
    header->size = read_u32(&cursor, swapped);
    aux_cursor_take(&cursor, 8); /* The ELF machine, and padding. */
    header->pid = (int32_t)read_u32(&cursor, swapped);
    aux_cursor_u64(&cursor); /* When it was written. */
    header->arch_clock = read_u64(&cursor, swapped) & FLAG_ARCH_TIMESTAMP;
    return !cursor.overrun && (magic == MAGIC || swapped) && header->size >= HEADER_SIZE &&
           header->size <= file.size;
}

/* Reads a load or a move, whose body ends at `end` in the file. */
static void read_placement(struct aux_cursor *body, bool swapped, uint64_t end,
                           struct aux_jit_record *record)
{
    record->pid = (int32_t)read_u32(body, swapped);
    aux_cursor_take(body, record->type == AUX_JIT_MOVE ? 20 : 12); /* tid, vma, the old address. */
    record->address = read_u64(body, swapped);
    record->size = read_u64(body, swapped);
    record->index = read_u64(body, swapped);
    if (record->type == AUX_JIT_LOAD) {
        record->name = aux_cursor_string(body);
        aux_cursor_take(body, record->size);
        record->code_position = end - record->size; /* Any padding comes before the code. */
    }
    if (body->overrun || record->size > UINT64_MAX - record->address)
        record->size = 0;
}

bool aux_jitdump_next(struct aux_cursor *cursor, bool swapped, struct aux_jit_record *record)
{
    struct aux_cursor ahead = *cursor;
    *record = (struct aux_jit_record){.type = read_u32(&ahead, swapped)};
    const uint64_t size = read_u32(&ahead, swapped);
    record->timestamp = read_u64(&ahead, swapped);
    struct aux_cursor body = aux_cursor_over(aux_cursor_take(&ahead, size - PREFIX_SIZE));
    if (ahead.overrun)
        return false;
    if (record->type == AUX_JIT_LOAD || record->type == AUX_JIT_MOVE)
        read_placement(&body, swapped, ahead.position, record);
    *cursor = ahead;
    return true;
}

struct aux_symbols *aux_jitdump_symbols(struct aux_bytes file, uint64_t start)
{
    struct aux_jitdump_header header;
    if (!aux_jitdump_header(file, &header))
        return NULL;
    struct aux_cursor cursor = aux_cursor_over(file);
    aux_cursor_take(&cursor, AUX_MAX(start, header.size));
    struct aux_symbols *symbols = aux_symbols_begin();
    for (struct aux_jit_record record;
         symbols && aux_jitdump_next(&cursor, header.swapped, &record);)
        if (record.type == AUX_JIT_LOAD && record.size && *record.name)
            symbols = aux_symbols_add(
                symbols, &(struct aux_listed_symbol){
                             .name = {(const uint8_t *)record.name, strlen(record.name)},
                             .offset = record.code_position,
                             .size = record.size,
                             .list = AUX_LIST_JITDUMP,
                         });
    return aux_symbols_finish(symbols);
}
