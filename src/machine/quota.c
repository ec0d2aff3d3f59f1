#include "machine/quota.h"

static const struct {
    size_t most;
    const char *what;
} limits[AUX_QUOTA_COUNT] = {
    [AUX_QUOTA_THREADS] = {1 << 20, "threads"},
    [AUX_QUOTA_PROCESSES] = {1 << 19, "processes"},
    [AUX_QUOTA_GUESTS] = {1 << 10, "guests"},
    [AUX_QUOTA_MAPPINGS] = {1 << 24, "mappings of code, with those that each fork inherits"},
    [AUX_QUOTA_VERSIONS] = {1 << 22, "versions of patched kernel code"},
    [AUX_QUOTA_JITDUMPS] = {1 << 12, "jitdumps"},
    [AUX_QUOTA_JIT_NAMES] = {1 << 28, "bytes in the file names of jitted functions"},
};

bool aux_quota_take(struct aux_quotas *quotas, enum aux_quota quota, size_t amount)
{
    quotas->used[quota] += amount;
    return quotas->used[quota] <= limits[quota].most;
}

struct aux_error *aux_quota_failure(const struct aux_quotas *quotas)
{
    for (size_t i = 0; i < AUX_QUOTA_COUNT; i++)
        if (quotas->used[i] > limits[i].most)
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "the input is past the limit of %zu %s; record for less time, "
                                    "or fewer processes",
                                    limits[i].most, limits[i].what);
    return aux_error_memory();
}
