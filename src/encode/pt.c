#include "encode/pt.h"

#include "encode/batch.h"
#include "encode/pt_packet.h"

#include <stdlib.h>

enum {
    RETURN_DEPTH = 64,
    NO_BITS = 1,
    FULL_BITS = 1 << 6,
};

struct pt_encoder {
    struct aux_encoder base;
    struct aux_pt_controls controls;

    unsigned bits;    /* The TNT packet so far. */
    uint64_t last_ip; /* 0 makes the next address whole, as perf needs after a PSB. */
    uint64_t returns[RETURN_DEPTH];
    unsigned return_top, return_depth;

    uint64_t next_mtc, last_cyc; /* Times. */

    struct aux_packet_batch batch;
};

static struct pt_encoder *pt_of(struct aux_encoder *encoder)
{
    return (struct pt_encoder *)encoder;
}

static inline void put_cycles(struct pt_encoder *pt, uint64_t time)
{
    if (pt->controls.cyc && time - pt->last_cyc >= (1U << pt->controls.cyc_threshold) / 2) {
        pt->batch.at = aux_pt_put_cyc(pt->batch.at, time - pt->last_cyc);
        pt->last_cyc = time;
    }
}

static inline void put_bits(struct pt_encoder *pt, uint64_t time)
{
    if (pt->bits != NO_BITS) {
        put_cycles(pt, time);
        pt->batch.at = aux_pt_put_tnt(pt->batch.at, pt->bits);
        pt->bits = NO_BITS;
    }
}

/* A CYC dates only the first outcome of a TNT packet, so with CYC each has a packet of its own. */
static inline void add_bit(struct pt_encoder *pt, bool taken)
{
    pt->bits = pt->bits << 1 | taken;
    if (pt->bits >= FULL_BITS || (pt->controls.cyc && !pt->controls.cyc_threshold))
        put_bits(pt, pt->base.time);
}

static inline void put_ip(struct pt_encoder *pt, enum aux_pt_ip_header header, uint64_t ip)
{
    put_bits(pt, pt->base.time);
    put_cycles(pt, pt->base.time);
    pt->batch.at = aux_pt_put_ip(pt->batch.at, header, ip, pt->last_ip);
    pt->last_ip = ip;
}

static uint64_t mtc_ticks(const struct pt_encoder *pt)
{
    return (uint64_t)AUX_PT_ENCODER_TSC_PER_CTC << pt->controls.mtc_period;
}

static void put_time(struct pt_encoder *pt)
{
    const uint64_t now = pt->base.time;
    put_cycles(pt, now);
    pt->batch.at = aux_pt_put_tsc(pt->batch.at, now);
    if (pt->controls.mtc) {
        pt->batch.at = aux_pt_put_tma(pt->batch.at, (uint16_t)(now / AUX_PT_ENCODER_TSC_PER_CTC),
                                      now % AUX_PT_ENCODER_TSC_PER_CTC);
        pt->next_mtc = now - now % mtc_ticks(pt) + mtc_ticks(pt);
    }
}

static void put_mtcs(struct pt_encoder *pt)
{
    for (; pt->next_mtc <= pt->base.time; pt->next_mtc += mtc_ticks(pt)) {
        put_bits(pt, pt->next_mtc);
        put_cycles(pt, pt->next_mtc);
        const uint64_t ctc = pt->next_mtc / AUX_PT_ENCODER_TSC_PER_CTC;
        pt->batch.at = aux_pt_put_mtc(pt->batch.at, (uint8_t)(ctc >> pt->controls.mtc_period));
        aux_batch_make_room(&pt->batch);
    }
}

static void put_psb(struct pt_encoder *pt)
{
    put_bits(pt, pt->base.time);
    aux_batch_begin_sync(&pt->batch, INT64_C(2048) << pt->controls.psb_period);
    pt->last_ip = 0;
    pt->return_depth = 0;

    pt->batch.at = aux_pt_put_psb(pt->batch.at);
    put_time(pt);
    pt->batch.at = aux_pt_put_cbr(pt->batch.at, AUX_PT_ENCODER_RATIO);
    pt->batch.at = aux_pt_put_mode_64(pt->batch.at);
    if (pt->base.enabled) {
        pt->batch.at = aux_pt_put_ip(pt->batch.at, AUX_PT_HEADER_FUP, pt->base.ip, 0);
        pt->last_ip = pt->base.ip;
    }
    pt->batch.at = aux_pt_put_psbend(pt->batch.at);
}

static inline void push_return(struct pt_encoder *pt, uint64_t ip)
{
    pt->returns[pt->return_top++ % RETURN_DEPTH] = ip;
    pt->return_depth += pt->return_depth < RETURN_DEPTH;
}

/*
 * Decoders differ on whether a return to another place pops their stacks. After one, or any other
 * doubt, ours is emptied: what is pushed from then on lies on top of theirs either way.
 */
static inline void put_return(struct pt_encoder *pt, uint64_t to)
{
    if (pt->return_depth && pt->returns[--pt->return_top % RETURN_DEPTH] == to &&
        !pt->controls.no_return_compression) {
        pt->return_depth--;
        add_bit(pt, true);
    } else {
        pt->return_depth = 0;
        put_ip(pt, AUX_PT_HEADER_TIP, to);
    }
}

static inline void pass_time(struct pt_encoder *pt, const struct aux_step *step)
{
    aux_batch_make_room(&pt->batch);
    pt->base.time += step->ran.instructions;
    if (AUX_UNLIKELY(pt->base.time >= pt->next_mtc))
        put_mtcs(pt);
}

static inline void put_branch(struct pt_encoder *pt, const struct aux_step *step)
{
    const unsigned kind = step->ran.kind;
    const uint64_t next = pt->base.ip + step->ran.size;
    if (kind == AUX_STEP_IF_NOT_TAKEN || kind == AUX_STEP_IF_TAKEN) {
        add_bit(pt, kind == AUX_STEP_IF_TAKEN);
    } else if (kind == AUX_STEP_RETURN) {
        put_return(pt, step->to);
    } else {
        /* A direct call to the next instruction only reads its own address. */
        if (kind == AUX_STEP_INDIRECT_CALL || (kind == AUX_STEP_CALL && step->to != next))
            push_return(pt, next);
        if (kind == AUX_STEP_FAR)
            pt->return_depth = 0;
        if (kind >= AUX_STEP_INDIRECT_JUMP)
            put_ip(pt, AUX_PT_HEADER_TIP, step->to);
    }
}

static void run(struct aux_encoder *encoder, const struct aux_step *steps, size_t count)
{
    struct pt_encoder *pt = pt_of(encoder);
    for (const struct aux_step *step = steps; step < steps + count; step++) {
        pass_time(pt, step);
        put_branch(pt, step);
        encoder->ip = step->to;
        if (AUX_UNLIKELY(aux_batch_needs_sync(&pt->batch)))
            put_psb(pt);
    }
}

static void begin(struct aux_encoder *encoder, uint64_t ip, uint64_t time)
{
    struct pt_encoder *pt = pt_of(encoder);
    aux_batch_make_room(&pt->batch);
    encoder->ip = ip;
    encoder->time = pt->last_cyc = time;
    if (aux_batch_needs_sync(&pt->batch))
        put_psb(pt);
    else
        put_time(pt);
    put_ip(pt, AUX_PT_HEADER_PGE, ip);
    encoder->enabled = true;
}

static void put_disable(struct pt_encoder *pt)
{
    put_bits(pt, pt->base.time);
    put_cycles(pt, pt->base.time);
    pt->batch.at = aux_pt_put_pgd_without_ip(pt->batch.at);
    pt->base.enabled = false;
}

static void interrupt(struct aux_encoder *encoder)
{
    struct pt_encoder *pt = pt_of(encoder);
    aux_batch_make_room(&pt->batch);
    put_ip(pt, AUX_PT_HEADER_FUP, encoder->ip);
    put_disable(pt);
}

static void leave(struct aux_encoder *encoder, const struct aux_step *step)
{
    struct pt_encoder *pt = pt_of(encoder);
    const unsigned kind = step->ran.kind;
    const bool direct = kind == AUX_STEP_JUMP || kind == AUX_STEP_CALL;
    if (kind == AUX_STEP_FALL || kind == AUX_STEP_IF_NOT_TAKEN || kind == AUX_STEP_IF_TAKEN ||
        (direct && pt->controls.hidden_filters)) {
        /*
         * Only a FUP can say where the flow ran over the end of a range. A conditional branch gets
         * one too, because perf misplaces one that a TIP.PGD stands for. To tie a TIP.PGD to a
         * direct branch, a decoder must know the ranges.
         */
        run(encoder, step, 1);
        interrupt(encoder);
    } else if (kind == AUX_STEP_TRAP) {
        pass_time(pt, step);
        put_disable(pt);
    } else {
        pass_time(pt, step);
        put_ip(pt, AUX_PT_HEADER_PGD, step->to);
        pt->return_depth = 0;
        encoder->enabled = false;
    }
}

static void flush(struct aux_encoder *encoder, bool sync)
{
    aux_batch_flush(&pt_of(encoder)->batch, sync);
}

struct aux_encoder *aux_pt_encoder_create(const struct aux_pt_controls *controls,
                                          struct aux_packet_output output)
{
    static const struct aux_encoder_type type = {begin, run, leave, interrupt, flush};
    struct pt_encoder *pt = malloc(sizeof *pt);
    if (!pt)
        return NULL;
    *pt = (struct pt_encoder){
        .base = {.type = &type}, .controls = *controls, .bits = NO_BITS, .next_mtc = UINT64_MAX};
    aux_batch_init(&pt->batch, output);
    return &pt->base;
}
