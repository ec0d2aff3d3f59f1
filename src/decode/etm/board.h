/* The trace sources and sinks of the traced system, as the input describes them. */
#pragma once

#include "decode/etm/source.h"

enum {
    AUX_ETM_MOST_SOURCES = 8192 /* With those that only a trace id in some frame tells of. */
};

enum aux_framing {
    AUX_FRAMING_MEMORY,  /* Whole frames, as an ETB, ETF or ETR stores them. */
    AUX_FRAMING_PORT,    /* A capture of a TPIU. */
    AUX_FRAMING_DSTREAM, /* The same, by Arm's DSTREAM probe. */
    AUX_FRAMING_NONE,    /* The bytes of one source, as from a TRBE. */
    AUX_FRAMING_GUESS,
};

/* A buffer with no recording. */
struct aux_etm_sink {
    enum aux_framing framing;
    bool is_guessed;
    bool may_be_port; /* In place of AUX_FRAMING_MEMORY. */
};

struct aux_etm_board {
    struct aux_decoder decoder;
    AUX_VEC(struct aux_etm_source *) sources;
    struct aux_table source_of_cpu; /* The first of each. */
    /* With no recording, sink N is the session's queue N. */
    AUX_VEC(struct aux_etm_sink) sinks;
    bool has_announced_ids; /* So the ids in the registers may be out of date. */
    bool ignores_clock, trusts_clock;
    /* A bare buffer's sources are all taken to be like this one. Otherwise NULL. */
    struct aux_etm_source *model;
    struct aux_attr event; /* Stands in for the one that a trace with no recording lacks. */
    struct aux_arena arena;
};

static inline struct aux_etm_board *aux_etm_board_of(struct aux_decoder *decoder)
{
    return (struct aux_etm_board *)decoder;
}

/* Adds a copy, with a copy of its strings, as the last of `sources`. */
AUX_MUST_USE struct aux_error *aux_etm_board_add(struct aux_etm_board *board,
                                                 const struct aux_etm_source *source);
/* Each gives NULL if there is none. */
struct aux_etm_source *aux_etm_source_of_cpu(const struct aux_etm_board *board, int32_t cpu);
struct aux_etm_source *aux_etm_source_of_id(const struct aux_etm_board *board, uint32_t sink,
                                            uint8_t id);
struct aux_etm_source *aux_etm_source_of_sink(const struct aux_etm_board *board, uint32_t sink);

/* Forgets what was found in the last buffers, so that others can be demultiplexed. */
void aux_etm_board_restart(struct aux_etm_board *board);

/* Sets the clock of a trace with no recording. If `frequency` is 0, a tick passes for 1 ns. */
void aux_etm_board_set_clock(struct aux_etm_board *board, uint64_t frequency);
