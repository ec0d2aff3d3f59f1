/* Which event wrote a record, and who ran: from a SAMPLE, or from the end of another record. */
#pragma once

#include "data/recording.h"

bool aux_same_origin_layout(const struct aux_attr *a, const struct aux_attr *b);

/* Fills in a SAMPLE's origin and AUX data. False if it is too short for its event's fields. */
bool aux_sample_origin(const struct aux_recording *recording, struct aux_bytes body,
                       struct aux_record *record);

/*
 * Reads the sample_id_all trailer, which ends `rest`, into the origin of a kernel's record. Leaves
 * the origin alone if there is no trailer, or perf made the record up.
 */
void aux_trailer_origin(const struct aux_recording *recording, struct aux_bytes rest,
                        struct aux_record *record);
