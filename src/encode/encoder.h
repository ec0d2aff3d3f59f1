/* What a trace unit does: it turns the steps of one CPU into packets. */
#pragma once

#include "base/bytes.h"
#include "encode/step.h"

#include <stdbool.h>

enum {
    AUX_ENCODER_BATCH = 512 /* No write is larger. */
};

/* Takes whole packets. False if it dropped them: the encoder then synchronises again. */
struct aux_packet_output {
    bool (*write)(void *self, struct aux_bytes packets);
    void *self;
};

/* The start of each encoder's own structure, which free() releases. */
struct aux_encoder {
    const struct aux_encoder_type *type;
    bool enabled;
    uint32_t context; /* The thread's id. Its owner sets it while it is disabled. */
    uint64_t ip;      /* Of the next instruction, while it is enabled. */
    uint64_t time;    /* In ticks of 1 ns. Each instruction takes one. */
};

/* All but `begin` and `flush` need the encoder to be enabled. */
struct aux_encoder_type {
    /* Enables it. `time` is not before the encoder's own. */
    void (*begin)(struct aux_encoder *encoder, uint64_t ip, uint64_t time);
    /* No step is a trap. */
    void (*run)(struct aux_encoder *encoder, const struct aux_step *steps, size_t count);
    /* Disables it with a step into the kernel, or out of the range of an address filter. */
    void (*leave)(struct aux_encoder *encoder, const struct aux_step *step);
    /* Disables it before the next instruction. */
    void (*interrupt)(struct aux_encoder *encoder);
    /* Writes out the finished packets. With `sync`, what follows can be decoded without them. */
    void (*flush)(struct aux_encoder *encoder, bool sync);
};
