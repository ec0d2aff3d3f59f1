#include "analyse/latency.h"

#include "base/table.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 64
};

void aux_latencies_deinit(struct aux_latencies *latencies)
{
    free(latencies->bins.items);
}

static bool is_earlier(const struct aux_call *a, const struct aux_call *b)
{
    if (a->start != b->start)
        return a->start < b->start;
    return a->owner != b->owner ? a->owner < b->owner : a->first_instruction < b->first_instruction;
}

static unsigned count_bits(uint64_t value)
{
    return 64 - (unsigned)__builtin_clzll(value | 1);
}

static uint64_t key_of(uint64_t latency, unsigned precision)
{
    const unsigned bits = count_bits(latency);
    const unsigned dropped = precision && bits > precision ? bits - precision : 0;
    return latency >> dropped << dropped;
}

/* There must be an empty slot. */
static void put(struct aux_latencies *latencies, const struct aux_call *call, uint64_t count)
{
    const uint64_t key = key_of(call->latency, latencies->precision);
    const size_t mask = latencies->bins.capacity - 1;
    size_t slot = aux_hash(key, count_bits(mask));
    struct aux_latency_bin *bin;
    while ((bin = &latencies->bins.items[slot])->count &&
           key_of(bin->example.latency, latencies->precision) != key)
        slot = (slot + 1) & mask;
    if (!bin->count || call->latency < bin->example.latency ||
        (call->latency == bin->example.latency && is_earlier(call, &bin->example)))
        bin->example = *call;
    latencies->bins.count += !bin->count;
    bin->count += count;
}

static AUX_COLD bool rebuild(struct aux_latencies *latencies, size_t capacity, unsigned precision)
{
    const struct aux_latencies old = *latencies;
    struct aux_latency_bin *items = calloc(capacity, sizeof *items);
    if (!items)
        return false;
    latencies->precision = precision;
    latencies->bins.items = items;
    latencies->bins.capacity = capacity;
    latencies->bins.count = 0;
    for (size_t i = 0; i < old.bins.capacity; i++)
        if (old.bins.items[i].count)
            put(latencies, &old.bins.items[i].example, old.bins.items[i].count);
    free(old.bins.items);
    return true;
}

bool aux_latencies_add(struct aux_latencies *latencies, const struct aux_call *call)
{
    const size_t capacity = latencies->bins.capacity;
    if (2 * latencies->bins.count > capacity || !capacity)
        if (!rebuild(latencies, AUX_MAX(2 * capacity, FIRST_CAPACITY), latencies->precision))
            return false;
    put(latencies, call, 1);
    latencies->count++;
    latencies->total += call->latency;
    latencies->longest = AUX_MAX(latencies->longest, call->latency);
    /* With 11 bits, no latencies need more bins than there are. */
    while (latencies->bins.count > AUX_LATENCY_MOST_BINS) {
        const unsigned bits =
            latencies->precision ? latencies->precision : count_bits(latencies->longest);
        if (!rebuild(latencies, latencies->bins.capacity, bits - 1))
            return false;
    }
    return true;
}

static int by_latency(const void *a, const void *b)
{
    return AUX_COMPARE(((const struct aux_latency_bin *)a)->example.latency,
                       ((const struct aux_latency_bin *)b)->example.latency);
}

void aux_latencies_finish(struct aux_latencies *latencies)
{
    size_t kept = 0;
    for (size_t i = 0; i < latencies->bins.capacity; i++)
        if (latencies->bins.items[i].count)
            latencies->bins.items[kept++] = latencies->bins.items[i];
    AUX_SORT(&latencies->bins, by_latency);
}

const struct aux_call *aux_latencies_percentile(const struct aux_latencies *latencies,
                                                unsigned percent)
{
    const uint64_t rank = (latencies->count * percent + 99) / 100;
    const struct aux_latency_bin *bin = latencies->bins.items;
    for (uint64_t passed = bin->count; passed < rank; passed += bin->count)
        bin++;
    return &bin->example;
}

static uint64_t next_bound(uint64_t bound)
{
    if (bound > UINT64_MAX / 3)
        return UINT64_MAX;
    uint64_t digit = bound;
    while (digit >= 10)
        digit /= 10;
    return digit == 2 ? bound / 2 * 5 : AUX_MAX(2 * bound, 1);
}

size_t aux_latencies_histogram(const struct aux_latencies *latencies,
                               struct aux_histogram_row rows[AUX_HISTOGRAM_MOST_ROWS])
{
    size_t count = 0;
    struct aux_histogram_row row = {0, 1, 0};
    AUX_EACH (bin, &latencies->bins) {
        while (bin->example.latency >= row.to && row.to != UINT64_MAX) {
            if (count || row.count)
                rows[count++] = row;
            row = (struct aux_histogram_row){row.to, next_bound(row.to), 0};
        }
        row.count += bin->count;
    }
    if (row.count)
        rows[count++] = row;
    return count;
}

static int by_rank(const void *a, const void *b)
{
    const struct aux_call *one = a, *other = b;
    return one->latency != other->latency ? AUX_COMPARE(other->latency, one->latency)
                                          : is_earlier(other, one) - is_earlier(one, other);
}

void aux_longest_calls_finish(struct aux_longest_calls *calls)
{
    AUX_SORT(calls, by_rank);
    calls->is_full = calls->count >= calls->most;
    calls->count = AUX_MIN(calls->count, calls->most);
}

/* As a recursion unwinds each call is the longest yet, so they are put in order in batches. */
bool aux_longest_calls_offer(struct aux_longest_calls *calls, const struct aux_call *call)
{
    if (!calls->most || (calls->is_full && by_rank(call, &calls->items[calls->most - 1]) >= 0))
        return true;
    if (!AUX_PUSH(calls, *call))
        return false;
    if (calls->count == 2 * calls->most)
        aux_longest_calls_finish(calls);
    return true;
}
