/* The samples that are made of an AUX_NOTE_OPERATION. Each has its kind as its `target`. */
#pragma once

#include "data/sample.h"
#include "flow/event.h"

static inline bool aux_is_operation(const struct aux_event *event)
{
    return event->type == AUX_EVENT_NOTE && event->note == AUX_NOTE_OPERATION;
}

struct aux_operation aux_operation_of(const struct aux_batch *batch, const struct aux_event *note);
/* Adds what the operation says to a sample of the kind in `note`. */
void aux_operation_sample(const struct aux_batch *batch, const struct aux_event *note,
                          struct aux_sample *sample);
