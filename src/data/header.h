/* The start of a perf.data file: which form it has, and where its parts lie. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <stdbool.h>

/* The features that we know, by their bit in the header. */
enum {
    AUX_FEATURE_TRACING_DATA = 1,
    AUX_FEATURE_BUILD_ID = 2,
    AUX_FEATURE_HOSTNAME = 3,
    AUX_FEATURE_OSRELEASE = 4,
    AUX_FEATURE_VERSION = 5,
    AUX_FEATURE_ARCH = 6,
    AUX_FEATURE_NRCPUS = 7,
    AUX_FEATURE_CPUDESC = 8,
    AUX_FEATURE_CPUID = 9,
    AUX_FEATURE_TOTAL_MEM = 10,
    AUX_FEATURE_CMDLINE = 11,
    AUX_FEATURE_EVENT_DESC = 12,
    AUX_FEATURE_CPU_TOPOLOGY = 13,
    AUX_FEATURE_BRANCH_STACK = 15,
    AUX_FEATURE_PMU_MAPPINGS = 16,
    AUX_FEATURE_GROUP_DESC = 17,
    AUX_FEATURE_AUXTRACE = 18,
    AUX_FEATURE_SAMPLE_TIME = 21,
    AUX_FEATURE_CLOCKID = 23,
    AUX_FEATURE_DIR_FORMAT = 24,
    AUX_FEATURE_COMPRESSED = 27,
    AUX_FEATURE_CLOCK_DATA = 29,
    AUX_FEATURE_BITS = 256,
};

/* Where the file says that a part of it lies. The file may end sooner. */
struct aux_section {
    uint64_t offset, size;
};

enum {
    AUX_SECTION_SIZE = 16 /* In the file. */
};

/*
 * Our writer keeps the data size up to date, so that perf can read a file at any moment. Until the
 * end it leaves this word, "growing", in the section of event types, which perf does not use.
 */
#define AUX_HEADER_GROWING UINT64_C(0x676e69776f7267)

enum aux_form {
    AUX_FORM_FILE,
    AUX_FORM_UNFINISHED, /* File form, without the data size and features that perf writes last. */
    AUX_FORM_PIPE,       /* Nothing but records. */
};

struct aux_header {
    enum aux_form form;
    bool big_endian;
    uint64_t attr_entry_size; /* An attr, then the section of its ids. */
    struct aux_section attrs;
    /* It starts within the file. Except in AUX_FORM_FILE, it runs to UINT64_MAX. */
    struct aux_section data;
    uint64_t features[AUX_FEATURE_BITS / 64];
};

enum {
    AUX_PIPE_HEADER_SIZE = 16,
    AUX_FILE_HEADER_SIZE = 104,
};

/* Where the header's fields lie, for messages. */
enum {
    AUX_HEADER_AT_SIZE = 8,
    AUX_HEADER_AT_ATTR_ENTRY_SIZE = 16,
    AUX_HEADER_AT_ATTRS = 24,
    AUX_HEADER_AT_ATTRS_SIZE = 32,
    AUX_HEADER_AT_DATA = 40,
    AUX_HEADER_AT_DATA_SIZE = 48,
    AUX_HEADER_AT_FEATURES = 72,
};

/* Whether the bytes start as any perf.data that we read does, and as one in pipe form. */
bool aux_starts_as_perf_data(struct aux_bytes start);
bool aux_starts_as_pipe_form(struct aux_bytes start);

/* `name` is for the message. */
AUX_MUST_USE struct aux_error *aux_header_parse(const char *name, struct aux_bytes file,
                                                struct aux_header *header);

/* The error for a `part` that nothing can be read without, and that starts beyond the file. */
AUX_MUST_USE struct aux_error *aux_header_points_past(const char *name, const char *part,
                                                      unsigned field, size_t file_size);

static inline bool aux_header_has(const struct aux_header *header, unsigned feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

/* UINT64_MAX if the sum overflows. */
static inline uint64_t aux_section_end(struct aux_section section)
{
    return section.offset + AUX_MIN(section.size, UINT64_MAX - section.offset);
}

/* As much of the section as `file` holds. */
static inline struct aux_bytes aux_section_bytes(struct aux_section section, struct aux_bytes file)
{
    const size_t start = AUX_MIN(section.offset, file.size);
    return (struct aux_bytes){file.data + start, AUX_MIN(section.size, file.size - start)};
}

struct aux_cursor;
struct aux_section aux_section_read(struct aux_cursor *cursor, bool big_endian);
