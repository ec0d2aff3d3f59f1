/* How large a machine's model may grow. A few bytes of input can stand for much of any of these. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

enum aux_quota {
    AUX_QUOTA_THREADS,
    AUX_QUOTA_PROCESSES,
    AUX_QUOTA_GUESTS,
    AUX_QUOTA_MAPPINGS,
    AUX_QUOTA_VERSIONS, /* Of patched code. */
    AUX_QUOTA_JITDUMPS,
    AUX_QUOTA_JIT_NAMES,
    AUX_QUOTA_COUNT,
};

/* All zeros has used nothing. */
struct aux_quotas {
    size_t used[AUX_QUOTA_COUNT];
};

/* False if that is too much. Whoever builds the model passes it up as a lack of memory. */
AUX_MUST_USE bool aux_quota_take(struct aux_quotas *quotas, enum aux_quota quota, size_t amount);
/* Why a step in building the model gave false: a quota, or else memory. */
AUX_MUST_USE struct aux_error *aux_quota_failure(const struct aux_quotas *quotas);

/* Returns that error if `step` is NULL or false. */
#define AUX_TRY_WITHIN(quotas, step)                                                               \
    do {                                                                                           \
        if (!(step))                                                                               \
            return aux_quota_failure(quotas);                                                      \
    } while (0)
