/* A thread's flow of control, in terms that fit any instruction set and any trace format. */
#pragma once

#include <stdint.h>

/* How a step ends. */
enum aux_step_kind {
    AUX_STEP_FALL, /* With no branch. */
    AUX_STEP_JUMP,
    AUX_STEP_CALL,
    AUX_STEP_IF_NOT_TAKEN, /* With a conditional branch, as is the next. */
    AUX_STEP_IF_TAKEN,
    AUX_STEP_INDIRECT_JUMP,
    AUX_STEP_INDIRECT_CALL,
    AUX_STEP_RETURN,
    AUX_STEP_FAR,  /* With a far transfer that stays in user code. */
    AUX_STEP_TRAP, /* With an instruction that enters the kernel, so it leads nowhere. */
    AUX_STEP_KINDS,
};

/* Instructions that ran one after another. One store writes it. */
struct aux_passage {
    _Alignas(8) uint16_t instructions;
    uint16_t size;   /* In bytes. */
    uint16_t kind;   /* enum aux_step_kind */
    uint16_t places; /* For the producer's own use: encoders ignore it. */
};

/* A passage, which starts where the step before it led. */
struct aux_step {
    struct aux_passage ran;
    uint64_t to;
};
