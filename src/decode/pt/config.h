/* How a PT trace was recorded. */
#pragma once

#include "decode/pt/clock.h"
#include "decode/pt/filter.h"
#include "decode/pt/scan.h"
#include "queue/format.h"

struct aux_pt_config {
    struct aux_decoder decoder;
    struct aux_pt_rates rates;
    struct aux_pt_filter filter;
    unsigned errata;
    uint32_t bus_khz; /* What a CBR counts in, or 0. */
    bool lacks_tnt;   /* Conditional branches were not traced, so only a quick walk is possible. */
    bool has_mtc, has_cyc, compresses_returns;
    bool tells_interrupt_flag; /* MODE.Exec holds RFLAGS.IF, as on CPUs with Event Trace. */
    struct aux_pt_shapes shapes;
};

static inline const struct aux_pt_config *aux_pt_config_of(const struct aux_decoder *decoder)
{
    return (const struct aux_pt_config *)decoder;
}

struct aux_error *aux_pt_create(const struct aux_format_setup *setup, struct aux_decoder **decoder);
void aux_pt_destroy(struct aux_decoder *decoder);
void aux_pt_describe(const struct aux_decoder *decoder, struct aux_text *text);
