/* The events of a recording: their attrs, ids and names. */
#pragma once

#include "base/cursor.h"
#include "data/recording.h"

/* Adds the events that the header lists, as far as the file holds them. */
AUX_MUST_USE struct aux_error *aux_attrs_read(struct aux_recording *recording);

/* The event with this id, or NULL. A lone event owns every id, and the first owns id 0. */
struct aux_attr *aux_attr_find(const struct aux_recording *recording, uint64_t id);
/* The first event of a PMU, or NULL. */
const struct aux_attr *aux_attr_of_type(const struct aux_recording *recording, uint64_t pmu_type);

/* Names the event at `index`, now or when it arrives. Indexes come in order, from 0. */
AUX_MUST_USE struct aux_error *aux_attr_name(struct aux_recording *recording, size_t index,
                                             const char *name);

/* Each of these reads the body of one kind of record. */
AUX_MUST_USE struct aux_error *aux_attr_read_record(struct aux_recording *recording,
                                                    struct aux_cursor *body);
AUX_MUST_USE struct aux_error *aux_attr_read_update(struct aux_recording *recording,
                                                    struct aux_cursor *body);
AUX_MUST_USE struct aux_error *aux_attr_read_event_type(struct aux_recording *recording,
                                                        struct aux_cursor *body);
AUX_MUST_USE struct aux_error *aux_attr_read_index(struct aux_recording *recording,
                                                   struct aux_cursor *body);
