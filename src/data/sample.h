/* The fields that an event's sample_type selects: in a SAMPLE, or at the end of another record. */
#pragma once

#include "data/recording.h"

bool aux_same_origin_layout(const struct aux_attr *a, const struct aux_attr *b);

/* Reads the leading fields of a SAMPLE's body into `origin`. False if it is too short. */
bool aux_sample_origin(const struct aux_recording *recording, struct aux_bytes body,
                       struct aux_origin *origin);

/*
 * Reads the sample_id_all trailer, which ends `rest`, into the origin of a kernel's record. Leaves
 * the origin alone if there is no trailer, or perf made the record up.
 */
void aux_trailer_origin(const struct aux_recording *recording, struct aux_bytes rest,
                        struct aux_record *record);
