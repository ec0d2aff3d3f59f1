#include "export/dump.h"
#include "cli/cli.h"
#include "cli/reader.h"

static const struct argp argp = {
    .doc = "List the records of a file, and the packets of its trace. No binaries are needed."
           "\vExamples:\n"
           "  # The first packets of one CPU\n"
           "  auxtrace dump --cpu 0 | head -n 50",
};

static struct aux_error *run(struct cli_reader *reader)
{
    AUX_TRY(cli_reader_open(reader));
    AUX_TRY(cli_reader_select_times(reader));
    return aux_session_verify(reader->session,
                              aux_dump_write(reader->session, &reader->selection, &cli_stdout));
}

int cli_dump(int argc, char **argv)
{
    struct cli_reader reader = {.unlisted =
                                    CLI_TOPIC_DECODING | CLI_TOPIC_BINARIES | CLI_TOPIC_KERNELS};
    cli_reader_parse(&reader, &argp, NULL, argc, argv);
    return cli_reader_finish(&reader, NULL, run(&reader));
}
