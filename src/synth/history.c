#include "synth/history.h"

static size_t held(const struct aux_history *history)
{
    return AUX_MIN(history->count, history->size);
}

static const struct aux_past_branch *newest(const struct aux_history *history, size_t age)
{
    return &history->ring[(history->count - 1 - age) & (history->size - 1)];
}

/* The sample lies in user space after a branch to there, or in the kernel between two branches. */
size_t aux_history_lag(const struct aux_history *history, uint64_t ip)
{
    size_t age = 0;
    for (; age < held(history); age++) {
        const struct aux_past_branch *branch = newest(history, age);
        if (aux_is_user_address(branch->to))
            break;
        const bool passes = age && ip >= branch->to && ip <= newest(history, age - 1)->from;
        if (aux_is_kernel_address(ip) && (passes || !aux_is_kernel_address(branch->from)))
            break;
    }
    return age;
}

size_t aux_history_read(const struct aux_history *history, size_t lag,
                        struct perf_branch_entry *entries, size_t most)
{
    const size_t count = AUX_MIN(held(history) - lag, most);
    for (size_t i = 0; i < count; i++) {
        const struct aux_past_branch *branch = newest(history, lag + i);
        entries[i] = (struct perf_branch_entry){.from = branch->from,
                                                .to = branch->to,
                                                .in_tx = (branch->flags & AUX_FLAG_IN_TX) != 0,
                                                .abort = (branch->flags & AUX_FLAG_TX_ABORT) != 0};
    }
    return count;
}
