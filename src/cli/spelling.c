#include "cli/spelling.h"

#include "base/nearest.h"
#include "cli/terminal.h"

/* Options that perf's users will try, where a command has no option of that name. */
static const struct habit {
    const char *command; /* NULL for any. */
    const char *spellings;
    const char *advice;
} habits[] = {
    {"record", "-g --call-graph", "a trace holds every call, so call stacks need no option"},
    {"record", "-F --freq -c --count", "a trace holds every branch, so it has no rate to set"},
    {"report", "--children", "give --order total"},
    {"report", "--no-children", "the rows are in that order already"},
    {"report", "-n --show-nr-samples", "the rows have their counts already"},
    {"report", "--itrace", "it counts every instruction, and needs no samples"},
    {"report", "--percent-limit", "give --top N"},
    {"report", "-S --symbols --symbol-filter", "name one function, as in `auxtrace report main`"},
    {"report", "--tui --gtk", "`auxtrace export --format html` writes a page to explore"},
    {"script", "--xed", "give --insn-trace=disasm"},
    {NULL, "-I --show-info --header --header-only", "`auxtrace info` says what a file holds"},
    {NULL, "-D --dump-raw-trace", "plain `auxtrace dump` lists the records and packets"},
    {NULL, "-o --output", "it prints to stdout, so use > FILE"},
    {NULL, "--shard", "stats, report and export have that"},
};

struct checker {
    const char *command;
    AUX_VEC(struct argp_option) options; /* In argp's order. An alias has its option's members. */
    bool takes_operands;
    char *const *word; /* The one at hand. They end at a NULL. */
    bool asks_for_help;
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the parsers are nested.
static bool gather(struct checker *checker, const struct argp *argp)
{
    struct argp_option real = {0};
    for (const struct argp_option *at = argp->options; at && (at->name || at->doc); at++) {
        if (!(at->flags & OPTION_ALIAS))
            real = *at;
        real.name = at->name;
        if (at->name && !AUX_PUSH(&checker->options, real))
            return false;
    }
    checker->takes_operands |= argp->args_doc != NULL;
    for (const struct argp_child *child = argp->children; child && child->argp; child++)
        if (!gather(checker, child->argp))
            return false;
    return true;
}

static bool has_word(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == strlen(word) && memcmp(words, word, length) == 0)
            return true;
    }
    return false;
}

static bool advise(const char *command, const char *spelling, struct aux_text *message)
{
    for (const struct habit *habit = habits; habit < habits + AUX_COUNT(habits); habit++)
        if ((!habit->command || strcmp(habit->command, command) == 0) &&
            has_word(habit->spellings, spelling)) {
            aux_text_printf(message, "; %s", habit->advice);
            return true;
        }
    return false;
}

/* The dashes are put back afterwards, since they would make any two short names seem near. */
static bool suggest(const struct checker *checker, const char *name, struct aux_text *message)
{
    struct aux_nearest nearest = {.wanted = name};
    AUX_EACH (option, &checker->options)
        if (!(option->flags & OPTION_HIDDEN))
            message->failed |= !aux_nearest_offer(&nearest, option->name);
    for (size_t i = 0; i < nearest.count; i++) {
        char *dashed;
        if (asprintf(&dashed, "--%s", nearest.best[i].name) < 0)
            continue;
        free(nearest.best[i].name);
        nearest.best[i].name = dashed;
    }
    const bool any = aux_nearest_suggest(&nearest, message);
    aux_nearest_deinit(&nearest);
    return any;
}

static struct aux_error *unknown(const struct checker *checker, const char *spelling)
{
    const char *name = spelling + strspn(spelling, "-");
    struct aux_text message = {0};
    aux_text_printf(&message, "%s has no option %s", checker->command, spelling);
    if (!advise(checker->command, spelling, &message) && !suggest(checker, name, &message))
        aux_text_printf(&message, "; `auxtrace %s --help` lists those that it has",
                        checker->command);
    return aux_error_from_text(AUX_ERROR_USAGE, &message);
}

static bool starts(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

static struct aux_error *ambiguous(const struct checker *checker, const char *spelling)
{
    struct aux_text message = {0};
    aux_text_printf(&message, "%s starts several options:", spelling);
    AUX_EACH (option, &checker->options)
        if (starts(option->name, spelling + 2))
            aux_text_printf(&message, " --%s", option->name);
    return aux_error_from_text(AUX_ERROR_USAGE, &message);
}

static bool is_operand(const char *word)
{
    return word[0] != '-' || !word[1];
}

/* Steps over the option's value, if that is the next word. */
static struct aux_error *check_value(struct checker *checker, const struct argp_option *option,
                                     const char *spelling, bool is_joined)
{
    const char *next = checker->word[1];
    checker->asks_for_help |= option->key == 'h';
    if (!option->arg)
        return is_joined ? aux_error_create(AUX_ERROR_USAGE, "%s takes no value", spelling) : NULL;
    if (is_joined)
        return NULL;
    if (option->flags & OPTION_ARG_OPTIONAL)
        return next && is_operand(next) && !checker->takes_operands &&
                       !(option->flags & OPTION_HIDDEN)
                   ? aux_error_create(AUX_ERROR_USAGE, "%s takes its value after =, as in --%s=%s",
                                      spelling, option->name, next)
                   : NULL;
    if (!next)
        return aux_error_create(AUX_ERROR_USAGE, "%s needs a value, as in %s %s", spelling,
                                spelling, option->arg);
    checker->word++;
    return NULL;
}

/* Any start of a name will do, if no other name starts so. */
static struct aux_error *check_name(struct checker *checker, const char *spelling, bool is_joined)
{
    const struct argp_option *found = NULL;
    size_t count = 0;
    AUX_EACH (option, &checker->options) {
        if (strcmp(option->name, spelling + 2) == 0)
            return check_value(checker, option, spelling, is_joined);
        if (starts(option->name, spelling + 2)) {
            found = option;
            count++;
        }
    }
    if (count > 1)
        return ambiguous(checker, spelling);
    return found ? check_value(checker, found, spelling, is_joined) : unknown(checker, spelling);
}

static struct aux_error *check_long(struct checker *checker)
{
    const char *word = *checker->word;
    const size_t length = strcspn(word, "=");
    char *spelling = strndup(word, length);
    AUX_TRY_ALLOC(spelling);
    struct aux_error *error = check_name(checker, spelling, word[length]);
    free(spelling);
    return error;
}

static const struct argp_option *find_letter(const struct checker *checker, char letter)
{
    AUX_EACH (option, &checker->options)
        if (option->key == letter)
            return option;
    return NULL;
}

/* Whether `word` is a long option but for a dash. */
static bool lacks_dash(const struct checker *checker, const char *word)
{
    AUX_EACH (option, &checker->options)
        if (strcmp(option->name, word + 1) == 0)
            return true;
    return false;
}

static struct aux_error *check_letters(struct checker *checker)
{
    const char *word = *checker->word;
    for (const char *letter = word + 1; *letter && !checker->asks_for_help; letter++) {
        const struct argp_option *option = find_letter(checker, *letter);
        const char spelling[] = {'-', *letter, '\0'};
        if (!option)
            return unknown(checker, lacks_dash(checker, word) ? word : spelling);
        if (option->arg)
            return check_value(checker, option, spelling, letter[1]);
        checker->asks_for_help = option->key == 'h';
    }
    return NULL;
}

static struct aux_error *check_words(struct checker *checker, bool ends_at_operand)
{
    for (; *checker->word && !checker->asks_for_help; checker->word++) {
        const char *word = *checker->word;
        if (strcmp(word, "--") == 0 || (ends_at_operand && is_operand(word)))
            break;
        if (!is_operand(word))
            AUX_TRY(word[1] == '-' ? check_long(checker) : check_letters(checker));
    }
    return NULL;
}

struct aux_error *cli_check_spelling(const struct argp_state *state)
{
    struct checker checker = {.command = strchr(state->argv[0], ' ') + 1, .word = state->argv + 1};
    struct aux_error *error = gather(&checker, state->root_argp)
                                  ? check_words(&checker, state->flags & ARGP_IN_ORDER)
                                  : aux_error_memory();
    free(checker.options.items);
    return error;
}
