/* What the formats share as they set a decoder up from a recording's AUXTRACE_INFO. */
#pragma once

#include "data/sample.h"
#include "queue/format.h"

/* `problem` is a phrase such as "is too short". */
static inline struct aux_error *aux_damaged_info(const struct aux_recording *recording,
                                                 const char *problem)
{
    return aux_error_create(AUX_ERROR_INPUT, "%s is damaged: its AUXTRACE_INFO record %s",
                            recording->name, problem);
}

/* For a format whose AUXTRACE_INFO does not say: whether the event was opened on each CPU. */
static inline bool aux_event_is_per_cpu(const struct aux_recording *recording,
                                        const struct aux_attr *event)
{
    const struct aux_instance *instance =
        event->ids.size ? aux_recording_instance(recording, aux_word_at(event->ids, 0)) : NULL;
    return instance ? instance->cpu >= 0 : event->attr.sample_type & PERF_SAMPLE_CPU;
}
