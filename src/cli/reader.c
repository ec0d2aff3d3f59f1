#include "cli/reader.h"

#include "cli/cli.h"
#include "cli/signals.h"
#include "cli/unmatched.h"
#include "export/words.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

bool cli_reader_filters(const struct cli_reader *reader)
{
    const struct aux_selection *selection = &reader->selection;
    return reader->times || selection->pids.count || selection->tids.count ||
           selection->cpus.count || selection->comms;
}

/* The mistakes of a first try, which only the command line can tell from a bad input. */
static struct aux_error *check_input(const struct cli_reader *reader)
{
    const char *input = reader->options.input;
    if (!reader->names_input && access(input, F_OK) && errno == ENOENT)
        return aux_error_create(AUX_ERROR_INPUT,
                                "there is no %s in this folder: make one with `auxtrace record -- "
                                "COMMAND`, or name a trace with -i FILE",
                                input);
    if (strcmp(input, "-") == 0 && isatty(STDIN_FILENO))
        return aux_error_create(
            AUX_ERROR_USAGE, "-i - reads standard input, which is a terminal: pipe a trace to it");
    return NULL;
}

struct aux_error *cli_reader_open(struct cli_reader *reader)
{
    AUX_TRY(check_input(reader));
    cli_explain_bus_errors();
    reader->options.workers = reader->run.workers;
    return aux_session_open(&reader->options, &reader->session);
}

struct aux_error *cli_reader_select_times(struct cli_reader *reader)
{
    const struct aux_session *session = reader->session;
    struct aux_interval whole = {session->first_time, session->last_time};
    if (session->recording && session->recording->features.first_sample_time)
        whole = (struct aux_interval){session->recording->features.first_sample_time,
                                      session->recording->features.last_sample_time};
    return reader->times ? aux_parse_times(reader->times, whole, &reader->selection.times) : NULL;
}

struct aux_error *cli_reader_prepare(struct cli_reader *reader, bool prints_meanwhile)
{
    reader->shows_times = true;
    if (reader->merged)
        return NULL;
    AUX_TRY(cli_reader_open(reader));
    /* Where the header does not give the times that shares are of, the records have to. */
    const struct aux_recording *recording = reader->session->recording;
    const bool loads = reader->times && strchr(reader->times, '%') && recording &&
                       !recording->features.first_sample_time;
    reader->options.keeps_records |= loads;
    if (loads)
        AUX_TRY(aux_session_load(reader->session));
    AUX_TRY(cli_reader_select_times(reader));
    if (cli_progress_begin(&reader->progress, prints_meanwhile)) {
        reader->run.progress = cli_progress_update;
        reader->run.progress_self = &reader->progress;
    }
    return NULL;
}

/* Says whether there was any. */
static bool warn_of_damage(const struct aux_session *session)
{
    if (!session || !session->recording)
        return false;
    AUX_EACH (warning, &session->recording->warnings)
        cli_warn("%s: %s", session->name, *warning);
    if (session->lost_records)
        cli_warn("the kernel dropped %" PRIu64 " records, so threads and mappings may be wrong; "
                 "record with a larger -m",
                 session->lost_records);
    return session->recording->warnings.count || session->lost_records;
}

static void warn_of_gaps(const struct aux_gap_log *gaps)
{
    AUX_EACH (kind, &gaps->kinds) {
        struct aux_text text = {0};
        aux_text_count(&text, kind->count, 0);
        aux_text_printf(&text, " gap%s (%s)%s in ", aux_plural(kind->count),
                        aux_gap_cause_name(kind->first.cause),
                        kind->count > 1 ? ", the first" : "");
        aux_text_gap_place(&text, &kind->first);
        aux_text_add(&text, ": ");
        aux_gap_explain(&kind->first, &text);
        cli_warn_text(&text);
    }
}

/* Says whether there were any. */
static bool warn_of_flaws(const struct aux_session *session, const struct aux_gap_log *gaps)
{
    const bool damaged = warn_of_damage(session);
    if (gaps)
        warn_of_gaps(gaps);
    return damaged || (gaps && gaps->count);
}

static void note_virtual_clock(const struct cli_reader *reader)
{
    const struct aux_recording *recording = reader->session ? reader->session->recording : NULL;
    if (reader->shows_times && recording && recording->features.virtual_clock)
        cli_note("times are virtual: a fixed cost for each instruction, plus the real time spent "
                 "blocked in system calls");
}

static void note_sources(const struct aux_session *session)
{
    if (session)
        AUX_EACH (note, &session->queues.notes)
            cli_note("%s", *note);
}

int cli_reader_finish(struct cli_reader *reader, const struct aux_gap_log *gaps,
                      struct aux_error *error)
{
    cli_progress_end(&reader->progress);
    if (error)
        error = aux_session_verify(reader->session, error);
    /* A shard leaves all this to `merge`. */
    const bool tells = !cli_is_closed_pipe(error) && (error || !reader->shard.count);
    if (tells && !error) {
        note_virtual_clock(reader);
        cli_warn_if_unmatched(reader);
    }
    if (tells)
        note_sources(reader->session);
    const bool flawed = tells && warn_of_flaws(reader->session, gaps);
    const int status = cli_finish(error);

    if (!reader->merged)
        aux_session_close(reader->session);
    aux_text_deinit(&reader->shard.words);
    aux_selection_deinit(&reader->selection);
    aux_text_deinit(&reader->cache_path);
    aux_text_deinit(&reader->registers);
    free(reader->options.images.items);
    return status == CLI_DONE && flawed && reader->strict ? CLI_GAPS : status;
}
