/* An account of a trace's gaps: how many, the earliest, and one example of each cause. */
#pragma once

#include "base/text.h"
#include "flow/event.h"
#include "session/session.h"

enum {
    AUX_GAPS_KEPT = 1000,
    AUX_GAP_KINDS_KEPT =
        1000, /* Past it, those of further binaries make one kind for each cause. */
};

/* What a trace with no clock left unknown, if that is why code is missing. */
enum aux_gap_doubt {
    AUX_DOUBT_NONE,
    AUX_DOUBT_FILE,
    AUX_DOUBT_THREAD,
};

struct aux_gap {
    uint64_t time, ip;
    uint64_t offset;                 /* Of the damage in the input, or AUX_NO_OFFSET. */
    const struct aux_thread *thread; /* NULL if not known. */
    const char *source;              /* That stands for the thread, or NULL. */
    struct aux_binary *binary;       /* The one that it is about, or NULL. */
    int32_t cpu;
    enum aux_gap_cause cause;
    enum aux_gap_doubt doubt;
    uint64_t queue, rank;    /* These order the gaps of one time, however the work is shared out. */
    const char *explanation; /* If not NULL, was made while the trace was open. */
};

/* The gaps that have the same cause in the same binary. */
struct aux_gap_kind {
    struct aux_gap first;
    uint64_t count;
};

/* All zeros is an empty log. */
struct aux_gap_log {
    uint64_t count;
    AUX_VEC(struct aux_gap) earliest;   /* By time. */
    AUX_VEC(struct aux_gap_kind) kinds; /* By the time of the first. */
};

void aux_gap_log_deinit(struct aux_gap_log *log);

/* Adds the gaps of a batch that may hide something selected. */
AUX_MUST_USE struct aux_error *aux_gap_log_add(struct aux_gap_log *log,
                                               const struct aux_batch *batch,
                                               const struct aux_session *session,
                                               const struct aux_selection *selection);

/* For the gaps of a log that was saved. Each is false when memory runs out. */
AUX_MUST_USE bool aux_gap_log_list(struct aux_gap_log *log, const struct aux_gap *gap);
AUX_MUST_USE bool aux_gap_log_count(struct aux_gap_log *log, const struct aux_gap *first,
                                    uint64_t count);

/* Moves the gaps of `more` to `log`, but for those that it lists too. False for no memory. */
AUX_MUST_USE bool aux_gap_log_join(struct aux_gap_log *log, struct aux_gap_log *more);

enum aux_gap_doubt aux_gap_doubt(const struct aux_event *gap, const struct aux_view *view,
                                 int32_t cpu);
/* "overflow", "missing code" and so on. Programs rely on these. */
const char *aux_gap_cause_name(enum aux_gap_cause cause);
/* Appends what went wrong and what to do about it, not escaped. */
void aux_gap_explain(const struct aux_gap *gap, struct aux_text *text);
