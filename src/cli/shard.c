#include "cli/shard.h"

#include "cli/unmatched.h"

#include <inttypes.h>
#include <unistd.h>

struct shard {
    struct aux_shard_head head;
    struct aux_shard_result result;
    struct aux_text selection, unmatched;
    struct aux_error *no_function;
    char pack[PATH_MAX], symfs[PATH_MAX], buildid_dir[PATH_MAX];
};

enum aux_shard_content cli_shard_stacks(enum aux_detail detail)
{
    return detail == AUX_DETAIL_LINES     ? AUX_SHARD_STACKS_BY_LINE
           : detail == AUX_DETAIL_INLINES ? AUX_SHARD_STACKS_WITH_INLINES
                                          : AUX_SHARD_STACKS_OF_FUNCTIONS;
}

static void add_option(struct aux_text *text, const char *option, const char *argument)
{
    if (argument)
        aux_text_printf(text, "%s%s %s", text->count ? " " : "", option, argument);
}

static void add_ids(struct aux_text *text, const char *option, const struct aux_intervals *ids)
{
    add_option(text, option, ids->count ? "" : NULL);
    AUX_EACH (interval, ids) {
        aux_text_printf(text, "%s%" PRIu64, interval == ids->items ? "" : ",", interval->first);
        if (interval->last != interval->first)
            aux_text_printf(text, "-%" PRIu64, interval->last);
    }
}

static const char *describe_selection(const struct cli_reader *reader, struct aux_text *text)
{
    add_ids(text, "--pid", &reader->selection.pids);
    add_ids(text, "--tid", &reader->selection.tids);
    add_ids(text, "--cpu", &reader->selection.cpus);
    add_option(text, "--comms", reader->selection.comms);
    add_option(text, "--time", reader->times);
    return aux_text_string(text);
}

/* `merge` may run in another folder. */
static const char *absolute(const char *path, char room[PATH_MAX])
{
    return path && realpath(path, room) ? room : "";
}

static bool fill_head(struct shard *shard, const struct cli_reader *reader,
                      enum aux_shard_content content)
{
    const struct aux_session *session = reader->session;
    const struct aux_recording *recording = session->recording;
    const bool needs_binaries = content == AUX_SHARD_EDGES;
    const struct aux_search_path search =
        needs_binaries ? reader->options.search : (struct aux_search_path){0};
    shard->head = (struct aux_shard_head){
        .writer = AUX_VERSION,
        .number = reader->shard.number,
        .count = reader->shard.count,
        .fingerprint = aux_shard_fingerprint(session),
        .input = session->name,
        .content = content,
        .flags = (reader->strict ? AUX_SHARD_STRICT : 0U) |
                 (recording && recording->features.virtual_clock ? AUX_SHARD_VIRTUAL_CLOCK : 0U) |
                 (recording && recording->cut_short ? AUX_SHARD_CUT_SHORT : 0U),
        .selection = describe_selection(reader, &shard->selection),
        .pack = absolute(needs_binaries && session->pack ? session->name : NULL, shard->pack),
        .symfs = absolute(search.symfs, shard->symfs),
        .buildid_dir = absolute(search.buildid_dir, shard->buildid_dir),
    };
    const struct aux_text *words = &reader->shard.words;
    for (size_t at = 0; !words->failed && at < words->count; at += strlen(words->items + at) + 1)
        if (!AUX_PUSH(&shard->head.command, words->items + at))
            return false;
    return !words->failed && !shard->selection.failed;
}

/* Only the trace can tell what code a kernel or a JIT had, and `merge` does not read it. */
static struct aux_error *check_listable(const struct aux_named_function *function,
                                        const struct aux_edges *edges)
{
    const struct aux_binary_id id = aux_binary_id_of(function->binary);
    const struct aux_binary_edges *counts = aux_edges_of(edges, &id);
    bool is_in_files = !counts || id.kind == AUX_KIND_FILE;
    if (counts)
        AUX_EACH (edge, &counts->edges)
            is_in_files &= edge->from - function->symbol.file_offset >= function->symbol.size ||
                           edge->to_binary == AUX_NOWHERE ||
                           edges->binaries.items[edge->to_binary].id.kind == AUX_KIND_FILE;
    return is_in_files ? NULL
                       : aux_error_create(AUX_ERROR_UNSUPPORTED,
                                          "%s is in code with no file of its own, or branches "
                                          "there, so `merge` could not list it; leave out --shard",
                                          function->symbol.name);
}

static struct aux_error *fill_result(struct shard *shard, struct cli_reader *reader,
                                     struct cli_shard_order order)
{
    struct aux_shard_result *result = &shard->result;
    struct aux_session *session = reader->session;
    AUX_TRY(aux_shard_compute(result, &shard->head, session, &reader->selection, &reader->run));
    if (order.function)
        shard->no_function =
            aux_find_functions(&session->machine, order.function, order.binary, &result->functions);
    if (shard->no_function && shard->no_function->code == AUX_ERROR_MEMORY)
        return aux_error_memory();
    if (shard->no_function) {
        result->no_function = shard->no_function->message;
        result->functions.count = 0;
    }
    AUX_EACH (function, &result->functions)
        AUX_TRY(check_listable(function, &result->edges));
    /* The sum will tell whether the filters have really left nothing. */
    if (order.content == AUX_SHARD_COUNTS && cli_reader_filters(reader))
        reader->yield = CLI_YIELD_NONE;
    cli_describe_unmatched(reader, &shard->unmatched);
    result->unmatched = aux_text_string(&shard->unmatched);
    return shard->unmatched.failed ? aux_error_memory() : NULL;
}

static struct aux_error *make(struct shard *shard, struct cli_reader *reader,
                              struct cli_shard_order order, struct aux_writer writer)
{
    reader->options.keeps_records = order.content > AUX_SHARD_EDGES;
    AUX_TRY(cli_reader_prepare(reader, false));
    if (!reader->session->loaded)
        AUX_TRY(aux_session_load(reader->session));
    AUX_TRY_ALLOC(fill_head(shard, reader, order.content));
    AUX_TRY(fill_result(shard, reader, order));
    return aux_shard_write(&shard->head, &shard->result, reader->session, &writer);
}

struct aux_error *cli_shard_write(struct cli_reader *reader, struct cli_shard_order order)
{
    if (!reader->output || !*reader->output ||
        (cli_is_stdout(reader->output) && isatty(STDOUT_FILENO)))
        return aux_error_create(AUX_ERROR_USAGE, "--shard needs a file to write: give -o FILE");
    struct cli_output output;
    AUX_TRY(cli_output_open(&output, reader->output));
    struct shard shard = {0};
    struct aux_error *error = make(&shard, reader, order, output.writer);
    free(shard.head.command.items);
    aux_shard_result_deinit(&shard.result);
    aux_text_deinit(&shard.selection);
    aux_text_deinit(&shard.unmatched);
    aux_error_destroy(shard.no_function);
    return cli_output_close(&output, reader->session, error);
}
