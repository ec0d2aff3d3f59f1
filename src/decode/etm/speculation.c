#include "decode/etm/speculation.h"

static uint32_t p0_count(const struct aux_etm_config *config, const struct aux_etm_packet *element)
{
    if (element->type == AUX_ETM_ATOMS || element->type == AUX_ETM_UNSEEN)
        return element->atoms.count;
    return element->type < AUX_ETM_UNSEEN ||
           (element->type == AUX_ETM_TRANSACTION_START && config->transactions_are_p0);
}

static bool push(struct aux_etm_speculation *speculation, const struct aux_etm_packet *element)
{
    if (speculation->end - speculation->first == AUX_ETM_QUEUE_SIZE)
        return false;
    *aux_etm_waiting(speculation, speculation->end++) = *element;
    speculation->depth += p0_count(speculation->config, element);
    return true;
}

void aux_etm_speculation_init(struct aux_etm_speculation *speculation,
                              const struct aux_etm_config *config, uint32_t unseen)
{
    speculation->config = config;
    speculation->first = speculation->end = 0;
    speculation->depth = speculation->committed = 0;
    if (unseen && config->max_speculation)
        push(speculation, &(struct aux_etm_packet){.type = AUX_ETM_UNSEEN, .atoms.count = unseen});
}

static bool commit(struct aux_etm_speculation *speculation, uint64_t count)
{
    if (count > speculation->depth)
        return false;
    speculation->depth -= count;
    speculation->committed += count;
    return true;
}

/* Of the elements from `index` on, keeps those of the types that `survives`. */
static void sift(struct aux_etm_speculation *speculation, uint32_t index,
                 bool (*survives)(enum aux_etm_packet_type type))
{
    uint32_t kept = index;
    for (; index != speculation->end; index++)
        if (survives(aux_etm_waiting(speculation, index)->type))
            *aux_etm_waiting(speculation, kept++) = *aux_etm_waiting(speculation, index);
    speculation->end = kept;
}

static bool outlives_cancel(enum aux_etm_packet_type type)
{
    return type >= AUX_ETM_TRACE_INFO;
}

static bool cancel(struct aux_etm_speculation *speculation, uint64_t count)
{
    if (count > speculation->depth)
        return false;
    speculation->depth -= count;
    uint32_t index = speculation->end;
    while (count) {
        struct aux_etm_packet *element = aux_etm_waiting(speculation, index - 1);
        const uint32_t held = p0_count(speculation->config, element);
        if (held > count) {
            element->atoms.count -= (uint32_t)count;
            break;
        }
        count -= held;
        index--;
    }
    sift(speculation, index, outlives_cancel);
    return true;
}

static bool outlives_mispredict(enum aux_etm_packet_type type)
{
    return type != AUX_ETM_ADDRESS;
}

/* Turns the newest atom round. An address that followed it was the target of the wrong guess. */
static bool mispredict(struct aux_etm_speculation *speculation)
{
    for (uint32_t index = speculation->end; speculation->depth && index != speculation->first;
         index--) {
        struct aux_etm_packet *element = aux_etm_waiting(speculation, index - 1);
        if (element->type != AUX_ETM_ATOMS && element->type != AUX_ETM_UNSEEN)
            continue;
        if (element->type == AUX_ETM_ATOMS)
            element->atoms.bits ^= UINT64_C(1) << (element->atoms.count - 1);
        sift(speculation, index, outlives_mispredict);
        return true;
    }
    return false;
}

/* No more can be speculative than the unit has room for, so the oldest are committed. */
static bool add(struct aux_etm_speculation *speculation, const struct aux_etm_packet *element)
{
    const uint32_t most = speculation->config->max_speculation;
    return push(speculation, element) &&
           (speculation->depth <= most || commit(speculation, speculation->depth - most));
}

static bool correct(struct aux_etm_speculation *speculation, const struct aux_etm_packet *packet)
{
    const struct aux_etm_packet atoms = {
        .start = packet->start, .type = AUX_ETM_ATOMS, .atoms = packet->atoms};
    return (!atoms.atoms.count || add(speculation, &atoms)) && cancel(speculation, packet->count) &&
           (!packet->mispredicts || mispredict(speculation));
}

bool aux_etm_speculate(struct aux_etm_speculation *speculation, const struct aux_etm_packet *packet)
{
    switch (packet->type) {
    case AUX_ETM_COMMIT:
        return commit(speculation, packet->count);
    case AUX_ETM_CANCEL:
    case AUX_ETM_MISPREDICT:
        return correct(speculation, packet);
    case AUX_ETM_CYCLE_COUNT:
        /* A unit that never speculates has committed them already. */
        return (!speculation->config->max_speculation || commit(speculation, packet->count)) &&
               add(speculation, packet);
    case AUX_ETM_DISCARD:
    case AUX_ETM_OVERFLOW:
        return cancel(speculation, speculation->depth) && add(speculation, packet);
    default:
        return packet->type > AUX_ETM_OVERFLOW || add(speculation, packet);
    }
}

bool aux_etm_take_resolved(struct aux_etm_speculation *speculation, struct aux_etm_packet *element)
{
    struct aux_etm_packet *oldest = aux_etm_waiting(speculation, speculation->first);
    const uint32_t held = p0_count(speculation->config, oldest);
    if (held && !speculation->committed)
        return false;
    *element = *oldest;
    const uint32_t taken = (uint32_t)AUX_MIN(held, speculation->committed);
    speculation->committed -= taken;
    if (taken == held) {
        speculation->first++;
        return true;
    }
    element->atoms.count = taken;
    oldest->atoms.count -= taken;
    if (oldest->type == AUX_ETM_ATOMS)
        oldest->atoms.bits >>= taken;
    return true;
}
