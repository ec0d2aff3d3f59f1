/*
 * The small languages of the options, applied to a recording. The fields: --itrace, -F, --time, a
 * list of ids, --comms, the recording, and its code.
 */
#include "fuzz.h"

#include "export/script.h"

#include <stdlib.h>

static const struct aux_interval whole = {1000, 5000};

/* Each ends up in order, and those of --time apart too. */
static void check(const struct aux_intervals *intervals, bool apart)
{
    AUX_EACH (interval, intervals)
        if (interval->first > interval->last ||
            (apart && interval > intervals->items && interval[-1].last >= interval->first))
            abort();
}

static bool select_by(struct aux_selection *selection, const char *times, const char *ids)
{
    if ((*times && !fuzz_succeeds(aux_parse_times(times, whole, &selection->times))) ||
        (*ids && !fuzz_succeeds(aux_parse_ids("--tid", ids, &selection->tids))))
        return false;
    check(&selection->times, true);
    check(&selection->tids, false);
    return true;
}

static void print(struct aux_bytes input, const struct aux_selection *selection,
                  const struct aux_script_options *script)
{
    const struct aux_session_options options = {.input = "recording",
                                                .source = AUX_SOURCE_MEMORY,
                                                .memory = fuzz_field(&input),
                                                .search.symfs = "."};
    fuzz_file("code", input);
    struct aux_session *session;
    if (!fuzz_succeeds(aux_session_open(&options, &session)))
        return;
    struct aux_script_outcome outcome = {0};
    fuzz_succeeds(aux_script_write(session, selection, script,
                                   &(struct aux_run_options){.workers = 1},
                                   &(struct aux_writer){fuzz_write, &(size_t){0}}, &outcome));
    aux_gap_log_deinit(&outcome.gaps);
    aux_session_close(session);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct aux_bytes input = {data, size};
    char *itrace = fuzz_string(&input);
    char *fields = fuzz_string(&input);
    char *times = fuzz_string(&input);
    char *ids = fuzz_string(&input);
    char *comms = fuzz_string(&input);
    struct aux_script_options script = {0};
    struct aux_selection selection = {.comms = *comms ? comms : NULL};
    if (fuzz_succeeds(aux_itrace_parse(itrace, &script.itrace)) &&
        (!*fields || fuzz_succeeds(aux_fields_parse(fields, &script.layout.fields))) &&
        select_by(&selection, times, ids))
        print(input, &selection, &script);
    aux_selection_deinit(&selection);
    free(comms);
    free(ids);
    free(times);
    free(fields);
    free(itrace);
    return 0;
}
