/* The function that a user asks about, and the entries into it among a thread's frames. */
#pragma once

#include "analyse/call_stream.h"
#include "machine/functions.h"

enum aux_kinship {
    AUX_KIN_UNKNOWN,
    AUX_KIN_NONE,
    AUX_KIN_WHOLE,
    AUX_KIN_CLONE,
};

/* All zeros before aux_call_target_init(). It goes with one set of scopes. */
struct aux_call_target {
    const char *name, *binary;
    struct aux_named_functions symbols;       /* None, if `name` is as "ls+0x4f10". */
    AUX_VEC(uint8_t) kinships;                /* enum aux_kinship, by the function's index. */
    AUX_VEC(const struct aux_function *) met; /* Those that are kin, in the order of entry. */
    bool out_of_memory;
};

/* As aux_find_functions(). The strings outlive the target. */
AUX_MUST_USE struct aux_error *aux_call_target_init(struct aux_call_target *target,
                                                    const struct aux_machine *machine,
                                                    const char *name, const char *binary);
void aux_call_target_deinit(struct aux_call_target *target);

enum aux_kinship aux_call_target_learn(struct aux_call_target *target,
                                       const struct aux_function *function);

static inline enum aux_kinship aux_call_target_kinship(struct aux_call_target *target,
                                                       const struct aux_function *function)
{
    return AUX_LIKELY(function->index < target->kinships.count &&
                      target->kinships.items[function->index])
               ? target->kinships.items[function->index]
               : aux_call_target_learn(target, function);
}

/* Numbers a thread's entries within each time, which a coarse clock does not tell apart. */
struct aux_entry_counter {
    uint64_t time;
    uint32_t count;
};

/* Takes each ENTER of the target that is not AUX_BY_CUT. */
static inline uint32_t aux_number_entry(struct aux_entry_counter *counter, uint64_t time)
{
    if (counter->time != time)
        *counter = (struct aux_entry_counter){time, 0};
    return counter->count++;
}

/* Whether `event` ends the call that was entered at `depth`, which a tail call does not. */
static inline bool aux_ends_call(const struct aux_call_event *event, uint32_t depth)
{
    return event->type == AUX_CALL_LEAVE && event->depth == depth && event->manner != AUX_BY_JUMP;
}
