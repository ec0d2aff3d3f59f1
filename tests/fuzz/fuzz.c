#include "fuzz.h"

#include "decode/pt/returns.h"
#include "export/dump.h"
#include "export/info.h"
#include "export/script.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_TEXT = 1 << 18
};

static const char separator[] = "\n====\n";
static const struct aux_selection everything;
static const struct aux_run_options one_worker = {.workers = 1};

struct aux_bytes fuzz_field(struct aux_bytes *input)
{
    const uint8_t *end = memmem(input->data, input->size, separator, strlen(separator));
    const struct aux_bytes field = {input->data, end ? (size_t)(end - input->data) : input->size};
    const size_t taken = field.size + (end ? strlen(separator) : 0);
    *input = (struct aux_bytes){input->data + taken, input->size - taken};
    return field;
}

char *fuzz_string(struct aux_bytes *input)
{
    const struct aux_bytes field = fuzz_field(input);
    char *string = strndup((const char *)field.data, field.size);
    if (!string)
        abort();
    return string;
}

const char *fuzz_file(const char *name, struct aux_bytes bytes)
{
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(bytes.data, 1, bytes.size, file) != bytes.size || fclose(file) != 0)
        abort();
    return name;
}

bool fuzz_succeeds(struct aux_error *error)
{
    const bool succeeds = !error;
    aux_error_destroy(error);
    return succeeds;
}

struct aux_error *fuzz_write(void *self, const char *data, size_t size)
{
    (void)data;
    size_t *written = self;
    *written += size;
    return *written > MOST_TEXT ? aux_error_create(AUX_ERROR_SYSTEM, "that is enough") : NULL;
}

void fuzz_info(const struct aux_session_options *options)
{
    struct aux_session *session;
    if (!fuzz_succeeds(aux_session_open(options, &session)))
        return;
    struct aux_text text = {0};
    if (fuzz_succeeds(aux_session_load(session)))
        aux_info_text(session, &everything, &text);
    aux_text_deinit(&text);
    aux_session_close(session);
}

void fuzz_dump(const struct aux_session_options *options)
{
    struct aux_session *session;
    if (!fuzz_succeeds(aux_session_open(options, &session)))
        return;
    const struct aux_writer writer = {fuzz_write, &(size_t){0}};
    fuzz_succeeds(aux_dump_write(session, &everything, &writer));
    aux_session_close(session);
}

void fuzz_script(const struct aux_session_options *options, const char *itrace, const char *fields)
{
    struct aux_script_options script = {.shown_records = ~0U};
    struct aux_session *session;
    if (!fuzz_succeeds(aux_itrace_parse(itrace, &script.itrace)) ||
        (fields && !fuzz_succeeds(aux_fields_parse(fields, &script.layout.fields))) ||
        !fuzz_succeeds(aux_session_open(options, &session)))
        return;
    const struct aux_writer writer = {fuzz_write, &(size_t){0}};
    struct aux_script_outcome outcome = {0};
    fuzz_succeeds(aux_script_write(session, &everything, &script, &one_worker, &writer, &outcome));
    aux_gap_log_deinit(&outcome.gaps);
    aux_session_close(session);
}

struct totals {
    struct aux_counts counts;
    bool has_mismatch;
};

static struct aux_error *add_counts(void *self, unsigned worker, const struct aux_queue *queue,
                                    const struct aux_batch *batch)
{
    (void)worker;
    (void)queue;
    struct totals *totals = self;
    AUX_EACH (stint, &batch->stints)
        aux_counts_add(&totals->counts, &stint->counts);
    AUX_EACH (event, &batch->events)
        totals->has_mismatch |= event->type == AUX_EVENT_GAP && event->cause == AUX_GAP_MISMATCH;
    return NULL;
}

static bool count(const struct aux_session_options *options, struct aux_needs needs,
                  struct totals *totals)
{
    struct aux_session *session;
    if (!fuzz_succeeds(aux_session_open(options, &session)))
        return false;
    const struct aux_consumer consumer = {.needs = needs, .self = totals, .observe = add_counts};
    const bool counted = fuzz_succeeds(aux_session_run(session, &consumer, &one_worker));
    aux_session_close(session);
    return counted;
}

static void print_counts(const char *title, const struct aux_counts *counts)
{
    fprintf(stderr, "%s: %" PRIu64 " instructions, %" PRIu64 " taken, %" PRIu64 " calls\n", title,
            counts->instructions, counts->taken_branches, counts->calls);
}

/* Counting PT follows a compressed return that is too deep for any CPU to have compressed. */
static bool may_differ(const struct totals *with_events)
{
    return with_events->has_mismatch && with_events->counts.calls > AUX_PT_RETURN_DEPTH;
}

void fuzz_count_both_ways(const struct aux_session_options *options)
{
    struct totals alone = {0}, with_events = {0};
    if (count(options, (struct aux_needs){0}, &alone) &&
        count(options, (struct aux_needs){.runs = true}, &with_events) &&
        memcmp(&alone.counts, &with_events.counts, sizeof alone.counts) != 0 &&
        !may_differ(&with_events)) {
        print_counts("counting alone", &alone.counts);
        print_counts("with events", &with_events.counts);
        abort();
    }
}
