/* Which event wrote a record, and who ran: from a SAMPLE, or from the end of another record. */
#pragma once

#include "data/recording.h"

bool aux_same_origin_layout(const struct aux_attr *a, const struct aux_attr *b);

/* The size of those fields of a sample_type that take a word each. */
static inline size_t aux_fields_size(uint64_t fields)
{
    return sizeof(uint64_t) * (size_t)__builtin_popcountll(fields);
}

/* The event that a SAMPLE's leading fields are laid out as, or NULL. */
const struct aux_attr *aux_sample_layout(const struct aux_recording *recording,
                                         struct aux_bytes body);
/* The fields of the trailer that ends `rest`, or 0 if there is none. */
uint64_t aux_trailer_fields(const struct aux_recording *recording, struct aux_bytes rest);

/*
 * Some kernels count a trailer for each event that wants a KSYMBOL, BPF_EVENT or TEXT_POKE, and
 * write one, so stale bytes of the ring follow it. Returns `rest`, which follows the fields of such
 * a record, without them.
 */
struct aux_bytes aux_drop_stale_bytes(const struct aux_recording *recording, struct aux_bytes rest);

static inline bool aux_may_end_in_stale_bytes(uint64_t type)
{
    return type == PERF_RECORD_KSYMBOL || type == PERF_RECORD_BPF_EVENT ||
           type == PERF_RECORD_TEXT_POKE;
}

/* Fills in a SAMPLE's origin and AUX data. False if it is too short for its event's fields. */
bool aux_sample_origin(const struct aux_recording *recording, struct aux_bytes body,
                       struct aux_record *record);

/*
 * Reads the sample_id_all trailer, which ends `rest`, into the origin of a kernel's record. Leaves
 * the origin alone if there is no trailer, or perf made the record up.
 */
void aux_trailer_origin(const struct aux_recording *recording, struct aux_bytes rest,
                        struct aux_record *record);
