#include "synth/operation.h"

#include "synth/attrs.h"

struct aux_operation aux_operation_of(const struct aux_batch *batch, const struct aux_event *note)
{
    const struct aux_bytes payload = aux_bytes_of(batch, aux_annex_of(batch, note)->payload);
    struct aux_operation operation = {0};
    if (payload.data)
        memcpy(&operation, payload.data, sizeof operation);
    return operation;
}

void aux_operation_sample(const struct aux_batch *batch, const struct aux_event *note,
                          struct aux_sample *sample)
{
    const struct aux_operation operation = aux_operation_of(batch, note);
    sample->weight = operation.latency;
    if (note->target == AUX_KIND_OUTCOMES + AUX_OUTCOME_BRANCH_MISS) {
        sample->addr = operation.branch_target;
        return;
    }
    sample->addr = operation.data_address;
    sample->phys_addr = operation.physical_address;
    sample->data_src = operation.data_source;
}
