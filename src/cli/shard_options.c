/* Parses --shard, and notes the command's own arguments in one order and spelling. */
#include "cli/shard.h"

#include <errno.h>

enum {
    KEY_SHARD = CLI_FIRST_KEY - 1,
    MAX_OPTIONS = 32,
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write to FILE, in place of stdout", 0},
    {"shard", KEY_SHARD, "K/N", 0,
     "Do only part K of N, from 1, and write a partial result for `auxtrace merge`", 0},
    {0},
};

struct listener {
    struct cli_reader *reader;
    const struct argp *own;
    void *own_input;
    const char *given[MAX_OPTIONS]; /* The last argument of each of its options, or "". */
    const char *operand;
};

static void parse_shard(const char *text, struct cli_reader *reader)
{
    const char *slash = text + strspn(text, "0123456789");
    const bool has_form = *slash == '/' && !slash[1 + strspn(slash + 1, "0123456789")];
    const uint64_t number = has_form ? strtoull(text, NULL, 10) : 0;
    const uint64_t count = has_form ? strtoull(slash + 1, NULL, 10) : 0;
    if (!number || number > count || count > AUX_MAX_SHARDS)
        cli_refuse_usage("--shard takes K/N, with K from 1 to N and N up to %d, as in 2/8, "
                         "and not \"%s\"",
                         AUX_MAX_SHARDS, text);
    reader->shard.number = (uint32_t)number;
    reader->shard.count = (uint32_t)count;
}

/* MAX_OPTIONS if it has none with that key. */
static size_t find_option(const struct argp *argp, int key)
{
    for (size_t i = 0; i < MAX_OPTIONS && argp->options[i].name; i++)
        if (argp->options[i].key == key && !(argp->options[i].flags & OPTION_ALIAS))
            return i;
    return MAX_OPTIONS;
}

static error_t listen_in(int key, char *argument, struct argp_state *state)
{
    struct listener *listener = state->input;
    const size_t index = find_option(listener->own, key);
    if (key == 'o' && listener->reader->merged)
        return EINVAL;
    if (key == 'o')
        listener->reader->output = argument;
    else if (key == ARGP_KEY_ARG)
        listener->operand = argument;
    else if (index < MAX_OPTIONS)
        listener->given[index] = argument ? argument : "";
    state->input = listener->own_input;
    return listener->own->parser(key, argument, state);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct listener *listener = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = listener;
    else if (key == KEY_SHARD)
        parse_shard(argument, listener->reader);
    else if (key == 'o')
        listener->reader->output = argument;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void note_words(const struct listener *listener, const char *name, struct aux_text *words)
{
    aux_text_printf(words, "%s%c", name, 0);
    for (size_t i = 0; i < MAX_OPTIONS; i++) {
        const struct argp_option *option = listener->given[i] ? &listener->own->options[i] : NULL;
        if (option)
            aux_text_printf(words, "--%s%s%s%c", option->name, option->arg ? "=" : "",
                            listener->given[i], 0);
    }
    if (listener->operand && *listener->operand == '-')
        aux_text_printf(words, "--%c", 0);
    if (listener->operand)
        aux_text_printf(words, "%s%c", listener->operand, 0);
}

void cli_shard_parse(struct cli_reader *reader, const struct argp *own, void *own_input, int argc,
                     char **argv)
{
    struct listener listener = {.reader = reader, .own = own, .own_input = own_input};
    struct argp heard = *own;
    heard.parser = listen_in;
    if (reader->merged) {
        const error_t failure = argp_parse(&heard, argc, argv, ARGP_SILENT, &(int){0}, &listener);
        if (failure == ENOMEM)
            cli_check_option(aux_error_memory());
        if (failure)
            cli_check_option(aux_error_create(
                AUX_ERROR_UNSUPPORTED, "the shards have an option that this auxtrace lacks"));
        return;
    }
    const struct argp both = {.options = options + (find_option(own, 'o') < MAX_OPTIONS),
                              .parser = parse_option,
                              .children = (const struct argp_child[]){{.argp = &heard}, {0}}};
    cli_reader_parse(reader, &both, &listener, argc, argv);
    cli_check_option(cli_check_output(reader->options.input, reader->output));
    note_words(&listener, strchr(argv[0], ' ') + 1, &reader->shard.words);
}
