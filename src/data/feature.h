/* The features: what perf knew of the machine and of the run. */
#pragma once

#include "base/cursor.h"
#include "data/recording.h"

/* What lies past the end of a truncated or damaged file. */
struct aux_feature_loss {
    bool features, build_ids;
    uint64_t entry; /* The offset of the table's first entry that points there. 0 if it is cut. */
};

/* Reads the sections that follow the records in file form, as far as the file holds them. */
AUX_MUST_USE struct aux_error *aux_features_read(struct aux_recording *recording,
                                                 struct aux_feature_loss *loss);

/* Reads the body of a HEADER_FEATURE record. */
AUX_MUST_USE struct aux_error *aux_feature_read_record(struct aux_recording *recording,
                                                       struct aux_cursor *body);

/* Reads a HEADER_BUILD_ID record, with its header. The BUILD_ID feature is a run of these. */
AUX_MUST_USE struct aux_error *aux_feature_read_build_ids(struct aux_recording *recording,
                                                          struct aux_cursor *cursor);
