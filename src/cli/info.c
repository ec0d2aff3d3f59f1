#include "export/info.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "cli/reader.h"

static const struct argp argp = {
    .doc = "Say what a file holds, and which binaries it needs. The filters narrow its lists of "
           "queues and threads."
           "\vExamples:\n"
           "  # What perf.data holds\n"
           "  auxtrace info\n"
           "  # Whether the binaries of a trace are all under a folder\n"
           "  auxtrace info -i perf.data --symfs sysroot",
};

static struct aux_error *run(struct cli_reader *reader)
{
    if (reader->times)
        return aux_error_create(AUX_ERROR_USAGE, "info tells of the whole file, and has no --time");
    AUX_TRY(cli_reader_open(reader));
    AUX_TRY(aux_session_load(reader->session));
    struct aux_text text = {0};
    aux_info_text(reader->session, &reader->selection, &text);
    return cli_print_to(NULL, reader->session, &text);
}

int cli_info(int argc, char **argv)
{
    struct cli_reader reader = {.unlisted = CLI_TOPIC_DECODING | CLI_TOPIC_TIME};
    cli_reader_parse(&reader, &argp, NULL, argc, argv);
    return cli_reader_finish(&reader, NULL, run(&reader));
}
