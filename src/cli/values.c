#include "cli/values.h"

#include "base/nearest.h"
#include "base/number.h"
#include "cli/terminal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void cli_check_option(struct aux_error *error)
{
    if (error)
        exit(cli_finish(error));
}

void cli_refuse_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message;
    const int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0)
        exit(cli_finish(aux_error_memory()));
    struct aux_error *error = aux_error_create(AUX_ERROR_USAGE, "%s", message);
    free(message);
    exit(cli_finish(error));
}

unsigned cli_parse_count(const char *option, const char *text, unsigned most)
{
    uint64_t number;
    if (!aux_parse_number(text, &number) || strpbrk(text, "xX") || number < 1 || number > most)
        cli_refuse_usage("%s takes a number from 1 to %u, and not \"%s\"", option, most, text);
    return (unsigned)number;
}

uint64_t cli_parse_address(const char *option, const char *text)
{
    uint64_t address;
    if (!aux_parse_number(text, &address))
        cli_refuse_usage("%s takes a number, as in 0x1f000, and not \"%s\"", option, text);
    return address;
}

static void list_choices(const struct cli_choice *choices, struct aux_text *text)
{
    size_t left = 0;
    for (const struct cli_choice *choice = choices; choice->name; choice++)
        left += !choice->is_synonym;
    for (; left; choices++) {
        if (choices->is_synonym)
            continue;
        left--;
        aux_text_printf(text, "%s%s", choices->name, left > 1 ? ", " : left ? " or " : "");
    }
}

static struct aux_error *bad_choice(const char *option, const char *text,
                                    const struct cli_choice *choices)
{
    struct aux_text message = {0};
    aux_text_printf(&message, "%s takes ", option);
    list_choices(choices, &message);
    aux_text_printf(&message, ", and not \"%s\"", text);
    struct aux_nearest nearest = {.wanted = text};
    for (; choices->name; choices++)
        message.failed |= !aux_nearest_offer(&nearest, choices->name);
    aux_nearest_suggest(&nearest, &message);
    aux_nearest_deinit(&nearest);
    return aux_error_from_text(AUX_ERROR_USAGE, &message);
}

int cli_parse_choice(const char *option, const char *text, const struct cli_choice *choices)
{
    for (const struct cli_choice *choice = choices; choice->name; choice++)
        if (strcmp(choice->name, text) == 0)
            return choice->value;
    exit(cli_finish(bad_choice(option, text, choices)));
}

const char *cli_parse_names(const char *option, const char *text)
{
    if (!text[strspn(text, ",")])
        cli_refuse_usage("%s needs at least one name", option);
    return text;
}

const char *cli_parse_function(const char *text)
{
    const char *suffix = strrchr(text, '.');
    if (suffix && (strcmp(suffix, ".data") == 0 || strcmp(suffix, ".pack") == 0) &&
        !access(text, F_OK))
        cli_refuse_usage("%s is a file, and not a function; to read it, give -i %s", text, text);
    return cli_parse_names("FUNCTION", text);
}

/* A name that is mistyped would otherwise show only as code that is missing. */
static const char *existing(const char *option, const char *path, bool is_folder)
{
    struct stat status;
    int errnum = 0;
    if (!stat(path, &status) && S_ISDIR(status.st_mode) != is_folder)
        errnum = is_folder ? ENOTDIR : EISDIR;
    else if (access(path, is_folder ? X_OK : R_OK))
        errnum = errno;
    if (errnum)
        cli_check_option(aux_error_system(errnum, "%s: cannot read %s", option, path));
    return path;
}

const char *cli_parse_file(const char *option, const char *path)
{
    return existing(option, path, false);
}

const char *cli_parse_folder(const char *option, const char *path)
{
    return existing(option, path, true);
}

const char *cli_default_cache(struct aux_text *path)
{
    const char *home = getenv("HOME");
    if (!home)
        return NULL;
    aux_text_printf(path, "%s/.debug", home);
    const char *result = aux_text_string(path);
    cli_check_option(path->failed ? aux_error_memory() : NULL);
    return result;
}
