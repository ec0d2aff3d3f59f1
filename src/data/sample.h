/* PERF_RECORD_SAMPLE, to and from its bytes. <linux/perf_event.h> describes each field. */
#pragma once

#include "base/text.h"
#include "data/recording.h"

struct aux_registers {
    uint64_t abi;            /* PERF_SAMPLE_REGS_ABI_* */
    struct aux_bytes values; /* A word for each bit of the attr's mask, unless the ABI is NONE. */
};

/*
 * A field that the event's sample_type leaves out is zero, or as struct aux_origin says, except
 * that `period` is then the attr's. Arrays lie in the record, and may be unaligned.
 */
struct aux_sample {
    struct aux_origin origin;
    uint16_t misc; /* The header's: see aux_sample_cpumode(). */
    uint64_t ip, addr, stream_id, period;
    struct aux_bytes counters;   /* PERF_SAMPLE_READ, as the attr's read_format lays it out. */
    struct aux_bytes call_chain; /* Words, from the leaf up, with PERF_CONTEXT_* among them. */
    struct aux_bytes raw;
    struct aux_bytes branches;        /* struct perf_branch_entry, the newest first. */
    struct aux_bytes branch_counters; /* A word for each branch, or none. */
    uint64_t hw_idx;
    struct aux_registers user_registers, interrupt_registers;
    struct aux_bytes user_stack;
    uint64_t user_stack_used; /* How much of `user_stack` the kernel could fill. */
    uint64_t weight;          /* With PERF_SAMPLE_WEIGHT_STRUCT, a union perf_sample_weight. */
    uint64_t data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
    struct aux_bytes aux;
};

/*
 * Parses a whole record, header included. False if it is too short for its fields, which a record
 * that was visited with this attr is not. It touches nothing shared, and so leaves the origin's
 * `machine_pid` and `vcpu` as the host's.
 */
bool aux_sample_parse(const struct aux_attr *attr, struct aux_bytes record,
                      struct aux_sample *sample);

/*
 * Appends the record with the fields that the origin's attr selects. False, with nothing appended,
 * if it would pass the 64 KB that a record can take.
 */
bool aux_sample_append(const struct aux_sample *sample, struct aux_text *out);

/* PERF_RECORD_MISC_USER, PERF_RECORD_MISC_KERNEL and so on. */
static inline uint8_t aux_sample_cpumode(const struct aux_sample *sample)
{
    return sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline size_t aux_word_count(struct aux_bytes words)
{
    return words.size / sizeof(uint64_t);
}

/* `size`, rounded up to whole words. */
static inline size_t aux_whole_words(size_t size)
{
    return size + -size % sizeof(uint64_t);
}

static inline uint64_t aux_word_at(struct aux_bytes words, size_t index)
{
    return aux_load_le(words.data + index * sizeof(uint64_t), sizeof(uint64_t));
}

static inline size_t aux_sample_branch_count(const struct aux_sample *sample)
{
    return sample->branches.size / sizeof(struct perf_branch_entry);
}

static inline struct perf_branch_entry aux_sample_branch(const struct aux_sample *sample,
                                                         size_t index)
{
    struct perf_branch_entry entry;
    memcpy(&entry, sample->branches.data + index * sizeof entry, sizeof entry);
    return entry;
}

/* One event's count so far. perf makes a sample of each, whose period is the count's growth. */
struct aux_counter {
    uint64_t value;
    uint64_t id; /* For aux_attr_find(). 0 if the read_format has none. */
};

size_t aux_sample_counter_count(const struct aux_sample *sample);
struct aux_counter aux_sample_counter(const struct aux_sample *sample, size_t index);

enum {
    AUX_SAMPLE_BRANCH_COUNTERS = 1 << 19, /* In branch_sample_type, since Linux 6.8. */
};

/* The words that a read_format puts before a group's counters, and in each counter. */
struct aux_read_layout {
    size_t head, counter;
};

struct aux_read_layout aux_read_layout(uint64_t read_format);
