#include "cli/help.h"

#include "cli/spelling.h"
#include "cli/terminal.h"
#include "cli/values.h"

enum {
    KEY_USAGE = CLI_FIRST_KEY
};

static const struct argp_option options[] = {
    {"help", 'h', NULL, 0, "Show this help", -1},
    {"usage", KEY_USAGE, NULL, OPTION_HIDDEN, NULL, -1},
    {0},
};

/* argp has no other way to leave out its paragraph on the arguments of short options. */
static bool omit_note(void)
{
    const char *given = getenv("ARGP_HELP_FMT");
    char *format;
    if (asprintf(&format, "no-dup-args-note,%s", given ? given : "") < 0)
        return false;
    const bool is_set = !setenv("ARGP_HELP_FMT", format, 1);
    free(format);
    return is_set;
}

static struct aux_error *print_help(const struct argp_state *state, unsigned parts)
{
    AUX_TRY_ALLOC(omit_note());
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    AUX_TRY_ALLOC(stream);
    argp_state_help(state, stream, parts);
    struct aux_error *error = fclose(stream) ? aux_error_memory() : cli_write(text, size);
    free(text);
    return error;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key == ARGP_KEY_INIT)
        cli_check_option(cli_check_spelling(state));
    if (key != 'h' && key != KEY_USAGE)
        return ARGP_ERR_UNKNOWN;
    const unsigned parts =
        key == 'h' ? ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_LONG : ARGP_HELP_USAGE;
    exit(cli_finish(print_help(state, parts)));
}

const struct argp cli_help_argp = {.options = options, .parser = parse_option};
