#include "data/limits.h"

enum {
    LINUX_CPUS = 8192, /* The most that NR_CPUS can be. */
    FREE_MEGABYTES = 256,
    MAX_RATIO = 4096, /* Samples of a stack that never changes come near half of this. */
    HELD_SIZE = 256,  /* About what it takes to hold a record, however small it is. */
};

struct aux_error *aux_limit(const struct aux_recording *recording, uint64_t count, unsigned most,
                            const char *what)
{
    if (count <= most)
        return NULL;
    return aux_error_create(AUX_ERROR_UNSUPPORTED, "%s has more than %u %s, which is the limit",
                            recording->name, most, what);
}

/* A damaged number here and there is no reason to refuse a file, so only their count is. */
struct aux_error *aux_limit_cpus(struct aux_recording *recording, int32_t cpu)
{
    if (cpu < LINUX_CPUS)
        return NULL;
    AUX_TRY_ALLOC(aux_table_put(&recording->high_cpus, (uint64_t)cpu, recording));
    return aux_limit(recording, recording->high_cpus.count, LINUX_CPUS,
                     "CPUs with numbers that Linux does not give");
}

/* Samples with no time can really be all alike, and none waits in memory to be sorted. */
static bool is_timeless_sample(const struct aux_recording *recording, const struct aux_frame *frame)
{
    return frame->type == PERF_RECORD_SAMPLE && recording->attrs.count &&
           !recording->mixed_layouts &&
           !(recording->attrs.items[0]->attr.sample_type & PERF_SAMPLE_TIME);
}

struct aux_error *aux_limit_unpacked(struct aux_recording *recording, const struct aux_frame *frame)
{
    recording->unpacked +=
        is_timeless_sample(recording, frame) ? frame->size : AUX_MAX(frame->size, HELD_SIZE);
    if (recording->unpacked <= ((uint64_t)FREE_MEGABYTES << 20) + MAX_RATIO * recording->packed)
        return NULL;
    return aux_error_create(AUX_ERROR_UNSUPPORTED,
                            "the compressed records of %s unpack to more than %d MB and %d times "
                            "their size, which is the limit: record again without -z",
                            recording->name, FREE_MEGABYTES, MAX_RATIO);
}
