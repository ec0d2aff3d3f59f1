/* Reads the recording, and lets the engine decode whenever enough of it is in. */
#include "session/engine.h"

enum {
    /* While more input is ready, rounds are gathered until there is this much work for the pool. */
    MIN_TRACE_BYTES = 4 << 20,
    MIN_RECORDS = 16 << 10,
};

struct run {
    struct aux_session *session;
    const struct aux_consumer *consumer;
    struct aux_engine *engine;
    struct aux_record_log records; /* That the consumer wants, and has not had yet. */
    bool begun;
    uint64_t trace_size; /* At the last decoding. */
};

/* A file is decoded in one go, unless it has only records, which would pile up. */
static bool decodes_by_rounds(const struct aux_session *session)
{
    const struct aux_decoder *decoder = session->decoder;
    if (!session->has_trace_type)
        return !session->queues.all.count;
    return session->recording->streaming && decoder && decoder->timebase.mult &&
           !decoder->snapshots && !decoder->hides_snapshots && !session->has_foreign_decoder &&
           !decoder->format->demultiplex;
}

static struct aux_error *decode(struct run *run)
{
    if (!run->begun && run->consumer->begin)
        AUX_TRY(run->consumer->begin(run->consumer->self));
    run->begun = true;
    run->trace_size = run->session->queues.size;
    return aux_engine_work(run->engine);
}

static struct aux_error *end_round(struct run *run, uint64_t watermark)
{
    struct aux_session *session = run->session;
    /* What tells of the trace comes before the first record with a time. */
    if (!session->first_time || !decodes_by_rounds(session))
        return NULL;
    AUX_TRY(aux_engine_plan_round(run->engine, watermark));
    if (aux_recording_ready(session->recording) && run->records.records.count < MIN_RECORDS &&
        session->queues.size - run->trace_size < MIN_TRACE_BYTES)
        return NULL;
    AUX_TRY(aux_machine_freeze(&session->machine));
    return decode(run);
}

static struct aux_error *offer(struct run *run, const struct aux_record *record)
{
    const struct aux_consumer *consumer = run->consumer;
    bool keep = false;
    if (consumer->sift)
        AUX_TRY(consumer->sift(consumer->self, record, &keep));
    if (!keep || aux_engine_carry(run->engine, record))
        return NULL;
    return aux_record_log_add(&run->records, record);
}

static struct aux_error *visit(void *self, const struct aux_record *record)
{
    struct run *run = self;
    AUX_TRY(aux_session_apply(run->session, record));
    AUX_TRY(offer(run, record));
    return record->type == AUX_RECORD_FINISHED_ROUND ? end_round(run, record->origin.time) : NULL;
}

static struct aux_error *offer_kept(struct run *run)
{
    AUX_EACH (kept, &run->session->kept.records) {
        struct aux_record record;
        if (!aux_recording_reparse(run->session->recording, kept->bytes, &record))
            continue;
        record.lasting = true;
        AUX_TRY(offer(run, &record));
    }
    return NULL;
}

static struct aux_error *read_and_decode(struct run *run)
{
    AUX_TRY(run->session->loaded ? offer_kept(run)
                                 : aux_session_load_with(run->session, visit, run));
    AUX_TRY(aux_engine_plan_rest(run->engine));
    AUX_TRY(decode(run));
    return run->consumer->end ? run->consumer->end(run->consumer->self) : NULL;
}

struct aux_error *aux_session_run(struct aux_session *session, const struct aux_consumer *consumer,
                                  const struct aux_run_options *options)
{
    if (session->spent)
        return aux_error_create(AUX_ERROR_USAGE,
                                "%s was decoded as it was read, and cannot be decoded again",
                                session->name);
    struct run run = {.session = session, .consumer = consumer};
    session->spent = !session->loaded;
    run.engine = aux_engine_create(session, &run.records, consumer, options);
    AUX_TRY_ALLOC(run.engine);
    struct aux_error *error = read_and_decode(&run);
    aux_engine_destroy(run.engine);
    aux_record_log_deinit(&run.records);
    return aux_session_verify(session, error);
}
