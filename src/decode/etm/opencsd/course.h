/*
 * Turns OpenCSD's ranges of instructions, and the addresses between them, into steps of a flow. A
 * range can be as short as one instruction, so a block is run only once its end has been reached.
 */
#pragma once

#include "queue/format.h"

enum aux_course_state {
    AUX_COURSE_OFF,
    AUX_COURSE_LOST,
    AUX_COURSE_RUNNING,  /* The flow's block has run up to `reached`. */
    AUX_COURSE_BRANCHED, /* All of it has run, and where its branch went is yet to be said. */
};

struct aux_course {
    struct aux_flow *flow;
    enum aux_course_state state;
    uint32_t reached;
    const struct aux_segment *segment;
    const uint8_t *packet;            /* The present one, to which a gap points. */
    bool lacks_code;                  /* That is why it is lost, */
    const struct aux_region *missing; /* and this is the code, or NULL. */
};

/* Takes over a flow that was running at `ip`, so that tracing does not begin there. */
void aux_course_start(struct aux_course *course, enum aux_isa isa, uint32_t ip);
/* The instructions from `start` up to `end` ran. The last passed its condition if `passed`. */
void aux_course_run(struct aux_course *course, enum aux_isa isa, uint32_t start, uint32_t end,
                    bool passed);
/* The next instruction is at `ip`. It starts the flow again if that is off or lost. */
void aux_course_arrive(struct aux_course *course, enum aux_isa isa, uint32_t ip);
/* An exception leads to `ip`. If that is 0, tracing ends. */
void aux_course_except(struct aux_course *course, enum aux_isa isa, uint32_t ip);

/* Gives the flow all that has run. A branch that awaits its target gets 0. */
void aux_course_flush(struct aux_course *course);
/* The same, and tracing ends. */
void aux_course_end(struct aux_course *course);
void aux_course_lose(struct aux_course *course, enum aux_gap_cause cause);
/* We do not have the code at `ip`, which the flow has come to. */
void aux_course_lack_code(struct aux_course *course, uint32_t ip);
