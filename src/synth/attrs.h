/* The events that our samples belong to, made up as perf makes them up. */
#pragma once

#include "session/session.h"
#include "synth/itrace.h"

/* perf_event_attr.type, with an enum aux_note as its config. */
#define AUX_TYPE_SYNTHETIC UINT32_C(0x80000000)

enum {

    /* The other kinds are numbered as enum aux_note. */
    AUX_KIND_BRANCH = AUX_NOTE_COUNT,
    AUX_KIND_INSTRUCTION,
    AUX_KIND_OUTCOMES, /* One for each enum aux_outcome. */
    AUX_KIND_COUNT = AUX_KIND_OUTCOMES + AUX_OUTCOME_COUNT,
};

/* All zeros is none. It must not move once it is made. */
struct aux_synth_attrs {
    struct aux_attr by_kind[AUX_KIND_COUNT]; /* The name is NULL for a kind that we do not make. */
    uint64_t ids[AUX_KIND_COUNT];
    const struct aux_attr *list[AUX_KIND_COUNT]; /* Those that we make, in perf's order. */
    size_t count;
    struct aux_arena names;
};

/* The session has a decoder. False when memory runs out. */
AUX_MUST_USE bool aux_synth_attrs_init(struct aux_synth_attrs *attrs,
                                       const struct aux_session *session,
                                       const struct aux_itrace *itrace);
void aux_synth_attrs_deinit(struct aux_synth_attrs *attrs);
