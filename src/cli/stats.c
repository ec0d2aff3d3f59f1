#include "cli/cli.h"
#include "cli/results.h"
#include "cli/shard.h"
#include "export/stats_json.h"
#include "export/stats_text.h"

enum {
    KEY_JSON = CLI_FIRST_KEY
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != KEY_JSON)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

static const struct argp argp = {
    .options = (const struct argp_option[]){{"json", KEY_JSON, NULL, 0, "Print JSON", 0}, {0}},
    .parser = parse_option,
    .doc = "Count instructions, taken branches and calls by thread, and list the gaps."
           "\vExamples:\n"
           "  # The totals of each thread\n"
           "  auxtrace stats\n"
           "  # For a script, which is to fail if the trace has gaps\n"
           "  auxtrace stats --json --strict",
};

static struct aux_error *run(struct cli_reader *reader, bool json, struct aux_stats *stats)
{
    if (reader->shard.count)
        return cli_shard_write(reader, (struct cli_shard_order){.content = AUX_SHARD_COUNTS});
    AUX_TRY(cli_reader_prepare(reader, false));
    reader->shows_times = false;
    AUX_TRY(cli_compute_stats(reader, stats));
    if (cli_reader_filters(reader) || reader->merged)
        reader->yield = stats->rows.count ? CLI_YIELD_SOME : CLI_YIELD_NONE;
    cli_progress_end(&reader->progress);
    struct aux_text text = {0};
    (json ? aux_stats_json : aux_stats_text)(stats, &text);
    return cli_print_to(reader->output, reader->session, &text);
}

int cli_run_stats(struct cli_reader *reader, int argc, char **argv)
{
    bool json = false;
    cli_shard_parse(reader, &argp, &json, argc, argv);
    struct aux_stats stats = {0};
    const int status = cli_reader_finish(reader, &stats.gaps, run(reader, json, &stats));
    aux_stats_deinit(&stats);
    return status;
}

int cli_stats(int argc, char **argv)
{
    return cli_run_stats(&(struct cli_reader){0}, argc, argv);
}
