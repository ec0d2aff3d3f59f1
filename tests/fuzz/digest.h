/* What a decoding found, in a form that two decodings of one session can be compared by. */
#pragma once

#include "fuzz.h"

/* The hashes are sums, so they do not depend on where batches end. */
struct digest {
    struct aux_counts counts;
    uint64_t gaps, steps, times;
};

static inline uint64_t digest_words(uint64_t a, uint64_t b, uint64_t c)
{
    const uint64_t words[] = {a, b, c};
    return aux_hash_bytes(words, sizeof words);
}

static inline struct aux_error *digest_batch(void *self, unsigned worker,
                                             const struct aux_queue *queue,
                                             const struct aux_batch *batch)
{
    (void)worker;
    (void)queue;
    struct digest *digest = self;
    AUX_EACH (stint, &batch->stints)
        aux_counts_add(&digest->counts, &stint->counts);
    AUX_EACH (event, &batch->events) {
        if (event->type == AUX_EVENT_GAP) {
            digest->gaps += digest_words(event->ip, event->cause, event->offset);
        } else {
            digest->steps += digest_words(event->ip, event->target, event->flags);
            digest->times += event->time;
        }
    }
    return NULL;
}

/* A session that is loaded, or NULL. */
static inline struct aux_session *digest_load(const struct aux_session_options *options)
{
    struct aux_session *session;
    if (!fuzz_succeeds(aux_session_open(options, &session)))
        return NULL;
    if (fuzz_succeeds(aux_session_load(session)) && session->decoder)
        return session;
    aux_session_close(session);
    return NULL;
}

/* `tally` is for `needs.edges`, and else NULL. */
static inline struct digest digest_run(struct aux_session *session, struct aux_needs needs,
                                       struct aux_tally *tally)
{
    struct digest digest = {0};
    const struct aux_consumer consumer = {
        .needs = needs, .tallies = tally ? &tally : NULL, .self = &digest, .observe = digest_batch};
    if (!fuzz_succeeds(
            aux_session_run(session, &consumer, &(struct aux_run_options){.workers = 1})))
        abort();
    return digest;
}

static inline bool digest_totals_agree(const struct digest *a, const struct digest *b)
{
    return !memcmp(&a->counts, &b->counts, sizeof a->counts) && a->gaps == b->gaps;
}
