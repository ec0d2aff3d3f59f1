/* The formats of `auxtrace export`. A new one is a file, and a row in export.c. */
#pragma once

#include "analyse/gaps.h"
#include "analyse/profile.h"
#include "export/subject.h"
#include "session/consumer.h"

/* One job. What follows `writer` starts as all zeros, and is the format's to fill. */
struct aux_export {
    struct aux_session *session;
    const struct aux_selection *selection;
    const struct aux_run_options *run;
    const char *binary; /* The path or name of the file that it is about, or NULL. */
    uint64_t max_size;  /* In bytes, or 0 for the format's default. */
    /* If not NULL, a format that needs only one of these takes it, and decodes nothing. */
    const struct aux_edges *edges;
    const struct aux_profile *profile;
    struct aux_writer writer;

    struct aux_gap_log gaps;
    struct aux_text remarks; /* Lines for the user, not escaped, such as what was left out. */
};

enum aux_export_trait {
    AUX_EXPORT_TAKES_BINARY = 1 << 0,
    AUX_EXPORT_TAKES_MAX_SIZE = 1 << 1,
    AUX_EXPORT_SHOWS_TIMES = 1 << 2,
    AUX_EXPORT_IS_NOT_TEXT = 1 << 3,
};

struct aux_export_format {
    const char *name, *summary;
    unsigned traits; /* enum aux_export_trait */
    /* Decodes the session and writes the result. */
    struct aux_error *(*write)(struct aux_export *job);
    /* In place of that, for a format that needs only the edge counts of one binary. */
    struct aux_error *(*from_edges)(const struct aux_subject *subject, struct aux_text *text);
    /* Or only the call tree. */
    struct aux_error *(*from_profile)(const struct aux_profile *profile,
                                      const struct aux_writer *writer);
};

/* The format with this index, or NULL past the last. */
const struct aux_export_format *aux_export_format_at(size_t index);
AUX_MUST_USE struct aux_error *aux_export_find_format(const char *name,
                                                      const struct aux_export_format **format);

AUX_MUST_USE struct aux_error *aux_export_write(struct aux_export *job,
                                                const struct aux_export_format *format);
void aux_export_deinit(struct aux_export *job);

/* What a format returns, before it writes anything, if the selection holds no instruction. */
AUX_MUST_USE struct aux_error *aux_export_nothing(const struct aux_export *job);
