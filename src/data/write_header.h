/* The parts of a perf.data that describe its records: the header, the events and the features. */
#pragma once

#include "data/header.h"
#include "data/writer.h"

struct aux_kept_event {
    struct aux_text attr, ids, name;
};

/* All zeros is an empty one. */
struct aux_data_description {
    AUX_VEC(struct aux_kept_event) events;
    struct aux_text features[AUX_FEATURE_BITS];
    struct aux_header header; /* Its bits say which of the features are set. */
};

void aux_description_deinit(struct aux_data_description *description);

AUX_MUST_USE struct aux_error *aux_description_add_event(struct aux_data_description *description,
                                                         const struct aux_data_event *event);
/* Sets a feature, and gives its contents so far. */
struct aux_text *aux_description_feature(struct aux_data_description *description,
                                         unsigned feature);

/* The header of file form. Until it is finished it names no features, since none are written. */
void aux_put_file_header(struct aux_text *bytes, const struct aux_header *header);
/* Appends the ids and the attrs, and notes where they lie. `bytes` starts at `offset`. */
void aux_put_events(struct aux_text *bytes, uint64_t offset,
                    struct aux_data_description *description);
void aux_put_event_desc(struct aux_text *bytes, const struct aux_data_description *description);
/* Appends the table of features and their contents. `bytes` starts at `offset`. */
void aux_put_features(struct aux_text *bytes, uint64_t offset,
                      const struct aux_data_description *description);
void aux_put_build_id(struct aux_text *bytes, const char *path, const struct aux_build_id *id,
                      bool kernel);
