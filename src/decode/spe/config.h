/* How an SPE trace was recorded: AUXTRACE_INFO, and the event's attr. */
#pragma once

#include "decode/spe/source.h"
#include "queue/format.h"

struct aux_spe_core {
    uint64_t cpu;
    enum aux_spe_encoding encoding;
};

struct aux_spe_config {
    struct aux_decoder decoder;
    AUX_VEC(struct aux_spe_core) cores; /* None in version 1. */
    enum aux_spe_encoding encoding;     /* Of any CPU that is not among them. */
};

struct aux_error *aux_spe_create(const struct aux_format_setup *setup,
                                 struct aux_decoder **decoder);
void aux_spe_destroy(struct aux_decoder *decoder);
void aux_spe_describe(const struct aux_decoder *decoder, struct aux_text *text);

/* `cpu` is -1 in a thread's queue. */
enum aux_spe_encoding aux_spe_cpu_encoding(const struct aux_decoder *decoder, int32_t cpu);
