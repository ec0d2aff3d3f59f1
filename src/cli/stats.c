#include "cli/cli.h"
#include "cli/reader.h"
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
           "\vExample: auxtrace stats -i perf.data --json",
};

static struct aux_error *run(struct cli_reader *reader, bool json, struct aux_stats *stats)
{
    AUX_TRY(cli_reader_prepare(reader, false));
    reader->shows_times = false;
    AUX_TRY(aux_stats_compute(stats, reader->session, &reader->selection, &reader->run));
    if (cli_reader_filters(reader))
        reader->yield = stats->rows.count ? CLI_YIELD_SOME : CLI_YIELD_NONE;
    cli_progress_end(&reader->progress);
    struct aux_text text = {0};
    (json ? aux_stats_json : aux_stats_text)(stats, &text);
    return cli_print(&text);
}

int cli_stats(int argc, char **argv)
{
    struct cli_reader reader = {0};
    bool json = false;
    cli_reader_parse(&reader, &argp, &json, argc, argv);
    struct aux_stats stats = {0};
    const int status = cli_reader_finish(&reader, &stats.gaps, run(&reader, json, &stats));
    aux_stats_deinit(&stats);
    return status;
}
