/* Writes the bytes of a small perf.data file, field by field, for the tests of its reader. */
#pragma once

#include "data/recording.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define PUT32(file, ...) put_words(file, 4, WORDS(__VA_ARGS__))
#define PUT64(file, ...) put_words(file, 8, WORDS(__VA_ARGS__))
#define WORDS(...) (const int64_t[]){__VA_ARGS__}, AUX_COUNT(((const int64_t[]){__VA_ARGS__}))

/* The fields of the file's header. */
enum {
    AT_HEADER_SIZE = 8,
    AT_ATTR_SIZE = 16,
    AT_ATTRS = 24,
    AT_DATA = 40,
    AT_DATA_SIZE = 48,
    AT_FEATURES = 72,
};

struct file {
    uint8_t *items;
    size_t count, capacity;
    size_t data;        /* Where the records start. */
    size_t record;      /* Where the newest record starts. */
    size_t table_entry; /* Where the next feature's section goes. */
    size_t feature;     /* Where the newest feature starts. */
};

struct event {
    uint64_t sample_type;
    int64_t id;
    bool no_trailer;
};

static inline void put(struct file *file, const void *data, size_t size)
{
    if (!AUX_RESERVE(file, size + 1) || !file->items)
        abort();
    memcpy(file->items + file->count, data, size);
    file->count += size;
}

static inline void put_fill(struct file *file, uint8_t byte, size_t size)
{
    while (size--)
        put(file, &byte, 1);
}

static inline void patch(struct file *file, size_t offset, size_t size, uint64_t value)
{
    value = htole64(value);
    memcpy(file->items + offset, &value, size);
}

static inline void put_words(struct file *file, size_t size, const int64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put_fill(file, 0, size);
        patch(file, file->count - size, size, (uint64_t)words[i]);
    }
}

/* With a NUL, and padded to 8 bytes. */
static inline void put_string(struct file *file, const char *string)
{
    put(file, string, strlen(string));
    put_fill(file, 0, 8 - strlen(string) % 8);
}

static inline void put_sized_string(struct file *file, const char *string)
{
    PUT32(file, (int64_t)(strlen(string) / 8 * 8 + 8));
    put_string(file, string);
}

static inline void begin_record(struct file *file, uint32_t type, uint16_t misc)
{
    file->record = file->count;
    PUT32(file, type, misc);
}

/* Returns the record's offset. */
static inline size_t end_record(struct file *file)
{
    patch(file, file->record + 6, 2, file->count - file->record);
    return file->record;
}

/* The fields past the first version's are all ones, so that a test sees how many were read. */
static inline void put_attr(struct file *file, struct event event, uint32_t size)
{
    const struct perf_event_attr attr = {
        .type = 8,
        .size = size,
        .config = (uint64_t)event.id,
        .sample_type = event.sample_type,
        .sample_id_all = !event.no_trailer,
    };
    put(file, &attr, PERF_ATTR_SIZE_VER0);
    put_fill(file, 0xff, size - PERF_ATTR_SIZE_VER0);
}

static inline void put_attr_record(struct file *file, struct event event, uint32_t size)
{
    begin_record(file, AUX_RECORD_HEADER_ATTR, 0);
    put_attr(file, event, size);
    PUT64(file, event.id);
    end_record(file);
}

static inline struct file begin_pipe(void)
{
    struct file file = {.data = 16};
    put(&file, "PERFILE2", 8);
    PUT64(&file, 16);
    return file;
}

static inline struct file begin_file(const struct event *events, size_t count, uint32_t attr_size)
{
    struct file file = {0};
    put(&file, "PERFILE2", 8);
    const int64_t entry_size = attr_size + 16;
    PUT64(&file, 104, entry_size, 104 + 8 * (int64_t)count, entry_size * (int64_t)count);
    put_fill(&file, 0, 104 - file.count);
    for (size_t i = 0; i < count; i++)
        PUT64(&file, events[i].id);
    for (size_t i = 0; i < count; i++) {
        put_attr(&file, events[i], attr_size);
        PUT64(&file, 104 + 8 * (int64_t)i, 8);
    }
    file.data = file.count;
    patch(&file, AT_DATA, 8, file.data);
    return file;
}

/* Ends the records of a file, and leaves room for the table of its features. */
static inline void end_data(struct file *file, size_t feature_count)
{
    patch(file, AT_DATA_SIZE, 8, file->count - file->data);
    file->table_entry = file->count;
    put_fill(file, 0, 16 * feature_count);
}

/* A section if the records have ended, and otherwise a record. Features go in ascending order. */
static inline void begin_feature(struct file *file, unsigned feature)
{
    file->feature = file->count;
    if (file->table_entry) {
        file->items[AT_FEATURES + feature / 8] |= (uint8_t)(1U << feature % 8);
    } else {
        begin_record(file, AUX_RECORD_HEADER_FEATURE, 0);
        PUT64(file, feature);
    }
}

static inline void end_feature(struct file *file)
{
    if (file->table_entry) {
        patch(file, file->table_entry, 8, file->feature);
        patch(file, file->table_entry + 8, 8, file->count - file->feature);
        file->table_entry += 16;
    } else {
        end_record(file);
    }
}
