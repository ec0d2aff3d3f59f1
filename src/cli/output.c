#include "cli/output.h"

#include "cli/signals.h"
#include "cli/terminal.h"

#include <sys/stat.h>
#include <unistd.h>

bool cli_is_stdout(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

struct aux_error *cli_output_open(struct cli_output *output, const char *path)
{
    *output = (struct cli_output){.writer = cli_stdout};
    if (cli_is_stdout(path))
        return NULL;
    AUX_TRY(cli_draft_open(path, &output->draft));
    output->writer = aux_draft_writer(output->draft);
    return NULL;
}

struct aux_error *cli_output_close(struct cli_output *output, const struct aux_session *source,
                                   struct aux_error *error)
{
    error = aux_session_verify(source, error);
    return output->draft ? cli_draft_close(error) : error;
}

struct aux_error *cli_print_to(const char *path, const struct aux_session *source,
                               struct aux_text *text)
{
    struct cli_output output;
    struct aux_error *error = aux_session_verify(source, NULL);
    if (!error)
        error = cli_output_open(&output, path);
    if (!error)
        error = cli_output_close(&output, source, aux_text_flush(text, &output.writer));
    aux_text_deinit(text);
    return error;
}

struct aux_error *cli_check_output(const char *input, const char *output)
{
    struct stat in, out;
    if (cli_is_stdout(output) ||
        (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &in) : stat(input, &in)) ||
        stat(output, &out) || !S_ISREG(out.st_mode) || in.st_dev != out.st_dev ||
        in.st_ino != out.st_ino)
        return NULL;
    return aux_error_create(AUX_ERROR_USAGE,
                            "%s is the input, which would be lost: give -o another file", output);
}
