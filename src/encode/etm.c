#include "encode/etm.h"

#include "encode/batch.h"
#include "encode/etm_packet.h"

#include <stdlib.h>

enum {
    RETURN_DEPTH = 15, /* The most that the architecture allows. */
    RETURN_SLOTS = 16,
    MOST_ATOMS = 2 * AUX_ETM_LONGEST_ATOMS,
    ALIGNMENT = 4,
};

struct etm_encoder {
    struct aux_encoder base;
    struct aux_etm_controls controls;

    struct aux_etm_pending_atoms atoms;
    uint64_t recent[3]; /* Addresses, the newest first. */
    uint64_t returns[RETURN_SLOTS];
    unsigned return_top, return_depth;
    uint32_t last_context;
    uint64_t last_timestamp, next_timestamp;

    struct aux_packet_batch batch;
};

static struct etm_encoder *etm_of(struct aux_encoder *encoder)
{
    return (struct etm_encoder *)encoder;
}

static inline void put_atoms(struct etm_encoder *etm, unsigned leaving)
{
    while (etm->atoms.count > leaving)
        etm->batch.at = aux_etm_put_atoms(etm->batch.at, &etm->atoms);
}

/* A packet is chosen only once the atoms that could be part of it are known. */
static inline void add_atom(struct etm_encoder *etm, bool executed)
{
    etm->atoms.bits |= (uint64_t)executed << etm->atoms.count;
    if (++etm->atoms.count == MOST_ATOMS)
        put_atoms(etm, AUX_ETM_LONGEST_ATOMS);
}

static inline void remember(struct etm_encoder *etm, uint64_t address)
{
    etm->recent[2] = etm->recent[1];
    etm->recent[1] = etm->recent[0];
    etm->recent[0] = address;
}

/* A misaligned target, which can only fault, loses its low bits. */
static inline void put_address(struct etm_encoder *etm, uint64_t address)
{
    address -= address % ALIGNMENT;
    put_atoms(etm, 0);
    etm->batch.at = aux_etm_put_address(etm->batch.at, address, etm->recent);
    remember(etm, address);
}

static void put_timestamp(struct etm_encoder *etm, bool whole)
{
    const uint64_t now = etm->base.time;
    const uint64_t period = UINT64_C(1) << etm->controls.timestamp_period;
    put_atoms(etm, 0);
    etm->batch.at =
        aux_etm_put_timestamp(etm->batch.at, now, whole ? UINT64_MAX : now ^ etm->last_timestamp);
    etm->last_timestamp = now;
    etm->next_timestamp = now - now % period + period;
}

/* Says where, in which thread and when the flow goes on. A sync point comes first if one is due. */
static void put_position(struct etm_encoder *etm, bool discontinuous)
{
    struct aux_packet_batch *batch = &etm->batch;
    const uint32_t context = etm->base.context;
    const uint64_t address = etm->base.ip - etm->base.ip % ALIGNMENT;
    const bool syncs = aux_batch_needs_sync(batch);
    if (syncs) {
        put_atoms(etm, 0);
        aux_batch_begin_sync(batch, INT64_C(1) << etm->controls.sync_period);
        batch->at = aux_etm_put_trace_info(aux_etm_put_async(batch->at));
        memset(etm->recent, 0, sizeof etm->recent);
    }
    if (discontinuous)
        batch->at = aux_etm_put_trace_on(batch->at);
    batch->at = aux_etm_put_address_with_context(
        batch->at, address, syncs || context != etm->last_context ? &context : NULL);
    remember(etm, address);
    etm->last_context = context;
    etm->return_depth = 0;
    put_timestamp(etm, syncs);
}

static inline void push_return(struct etm_encoder *etm, uint64_t address)
{
    etm->returns[++etm->return_top % RETURN_SLOTS] = address;
    etm->return_depth += etm->return_depth < RETURN_DEPTH;
}

/* An entry that does not match stays. */
static inline bool pop_return(struct etm_encoder *etm, uint64_t target)
{
    if (!etm->return_depth || etm->returns[etm->return_top % RETURN_SLOTS] != target)
        return false;
    etm->return_top--;
    etm->return_depth--;
    return true;
}

/* A call always gives its target, since decoders differ on whether it pushes or pops first. */
static inline void put_branch(struct etm_encoder *etm, const struct aux_step *step, bool may_pop)
{
    const unsigned kind = step->ran.kind;
    const bool calls = kind == AUX_STEP_CALL || kind == AUX_STEP_INDIRECT_CALL;
    add_atom(etm, kind != AUX_STEP_IF_NOT_TAKEN);
    if (kind >= AUX_STEP_INDIRECT_JUMP && (calls || !may_pop || !pop_return(etm, step->to)))
        put_address(etm, step->to);
    if (calls && etm->controls.return_stack)
        push_return(etm, etm->base.ip + step->ran.size);
}

/*
 * A timestamp dates the branch before it, and a sync point gives that branch's target, so both wait
 * for a branch. A sync point empties the return stack, so nothing is popped just before one.
 */
static void run(struct aux_encoder *encoder, const struct aux_step *steps, size_t count)
{
    struct etm_encoder *etm = etm_of(encoder);
    for (const struct aux_step *step = steps; step < steps + count; step++) {
        encoder->time += step->ran.instructions;
        if (step->ran.kind == AUX_STEP_FALL) {
            encoder->ip = step->to;
            continue;
        }
        aux_batch_make_room(&etm->batch);
        const bool syncs = aux_batch_needs_sync(&etm->batch);
        put_branch(etm, step, !syncs);
        encoder->ip = step->to;
        if (AUX_UNLIKELY(encoder->time >= etm->next_timestamp))
            put_timestamp(etm, false);
        if (AUX_UNLIKELY(syncs))
            put_position(etm, false);
    }
}

static void begin(struct aux_encoder *encoder, uint64_t ip, uint64_t time)
{
    struct etm_encoder *etm = etm_of(encoder);
    aux_batch_make_room(&etm->batch);
    encoder->ip = ip;
    encoder->time = time;
    put_position(etm, true);
    encoder->enabled = true;
}

static void disable(struct etm_encoder *etm)
{
    put_timestamp(etm, false);
    etm->base.enabled = false;
}

/* The vector is in the kernel, which is not traced, so no target follows. */
static void take_exception(struct etm_encoder *etm, enum aux_etm_exception_type type,
                           uint64_t return_address)
{
    aux_batch_make_room(&etm->batch);
    put_atoms(etm, 0);
    etm->batch.at = aux_etm_put_exception(etm->batch.at, type);
    put_address(etm, return_address);
    disable(etm);
}

static void interrupt(struct aux_encoder *encoder)
{
    take_exception(etm_of(encoder), AUX_ETM_TYPE_IRQ, encoder->ip);
}

static void leave(struct aux_encoder *encoder, const struct aux_step *step)
{
    struct etm_encoder *etm = etm_of(encoder);
    encoder->time += step->ran.instructions;
    if (step->ran.kind == AUX_STEP_TRAP) {
        take_exception(etm, AUX_ETM_TYPE_CALL, encoder->ip + step->ran.size);
    } else if (step->ran.kind == AUX_STEP_FALL) {
        /* Only an exception can say where the flow ran over the end of a range. */
        take_exception(etm, AUX_ETM_TYPE_IRQ, step->to);
    } else {
        aux_batch_make_room(&etm->batch);
        put_branch(etm, step, false);
        disable(etm);
    }
}

static void flush(struct aux_encoder *encoder, bool sync)
{
    aux_batch_flush(&etm_of(encoder)->batch, sync);
}

struct aux_encoder *aux_etm_encoder_create(const struct aux_etm_controls *controls,
                                           struct aux_packet_output output)
{
    static const struct aux_encoder_type type = {begin, run, leave, interrupt, flush};
    struct etm_encoder *etm = malloc(sizeof *etm);
    if (!etm)
        return NULL;
    *etm = (struct etm_encoder){.base = {.type = &type}, .controls = *controls};
    aux_batch_init(&etm->batch, output);
    return &etm->base;
}
