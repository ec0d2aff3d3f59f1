#include "record/address_filter.h"

#include "record/lookup.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#define BLANKS " \t\r\n"

struct parser {
    const char *text, *at;
    const char *program;
    struct aux_arena *arena;
};

/* A number or a symbol. */
struct operand {
    const char *word; /* NULL if it was left out. */
    bool picks;       /* A # follows it. */
    uint64_t which;   /* As in perf, #0 and #g mean the global one, and the others count from 1. */
};

static bool take(struct parser *parser, char mark)
{
    parser->at += strspn(parser->at, BLANKS);
    const bool found = *parser->at == mark;
    parser->at += found;
    return found;
}

static struct aux_error *refuse(const struct parser *parser)
{
    return aux_error_create(AUX_ERROR_USAGE,
                            "cannot read \"%s\": code is named as in main, parse@lib/libfoo.so "
                            "or 0x1130/0x20@./a.out, and in a filter it follows one of filter, "
                            "start, stop and tracestop",
                            parser->text);
}

static struct aux_error *take_word(struct parser *parser, const char *ends, const char **word)
{
    parser->at += strspn(parser->at, BLANKS);
    const size_t length = strcspn(parser->at, ends);
    char *copy = aux_arena_alloc(parser->arena, length + 1);
    *word = copy ? memcpy(copy, parser->at, length) : "";
    AUX_TRY_ALLOC(copy);
    parser->at += length;
    return length ? NULL : refuse(parser);
}

/* As in C, and in the filters of perf and the kernel, a leading 0 means octal. */
static bool read_number(const char *word, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(word, &end, 0);
    return isdigit((unsigned char)*word) && !*end && !errno;
}

static struct aux_error *take_operand(struct parser *parser, struct operand *operand)
{
    AUX_TRY(take_word(parser, BLANKS ",/@#", &operand->word));
    operand->picks = take(parser, '#');
    if (!operand->picks)
        return NULL;
    const char *which;
    AUX_TRY(take_word(parser, BLANKS ",/@", &which));
    return strcasecmp(which, "g") == 0 || read_number(which, &operand->which) ? NULL
                                                                              : refuse(parser);
}

static struct aux_error *keep_real_path(struct parser *parser, const char *path, const char **real)
{
    char buffer[PATH_MAX];
    if (!realpath(path, buffer))
        return errno == ENOENT && !strchr(path, '/')
                   ? aux_error_create(AUX_ERROR_USAGE,
                                      "cannot find %s in this folder: give its full path, which "
                                      "for a library `ldd PROGRAM` shows",
                                      path)
                   : aux_error_system(errno, "cannot find %s", path);
    struct stat status;
    if (stat(buffer, &status) || !S_ISREG(status.st_mode))
        return aux_error_create(AUX_ERROR_USAGE, "%s is not a regular file, so it holds no code",
                                path);
    *real = aux_arena_strdup(parser->arena, buffer);
    return *real ? NULL : aux_error_memory();
}

static bool is_number(const struct operand *operand)
{
    return isdigit((unsigned char)*operand->word);
}

static struct aux_error *refuse_indirect(const struct operand *operand)
{
    return aux_error_create(AUX_ERROR_USAGE,
                            "%s is an IFUNC, whose symbol marks only the code that picks an "
                            "implementation: name the implementation, as a trace shows it, or a "
                            "caller",
                            operand->word);
}

static struct aux_error *choose(const struct operand *operand, const aux_places *places,
                                struct aux_place *place)
{
    const uint64_t wanted = operand->which;
    for (size_t i = 0; i < places->count; i++) {
        *place = places->items[i];
        const bool chosen =
            operand->picks ? (wanted ? i + 1 == wanted : place->global) : places->count == 1;
        if (place->indirect && (chosen || !operand->picks))
            return refuse_indirect(operand);
        if (chosen)
            return NULL;
    }
    return aux_error_create(AUX_ERROR_USAGE,
                            "%zu functions are named %s: pick one with \"%s #1\" to \"%s #%zu\", "
                            "in the order of their addresses",
                            places->count, operand->word, operand->word, operand->word,
                            places->count);
}

/* With `or_kernel`, a symbol that the file lacks may be the kernel's, and `path` becomes NULL. */
static struct aux_error *resolve(const struct parser *parser, const struct operand *operand,
                                 bool or_kernel, const char **path, struct aux_place *place)
{
    if (is_number(operand)) {
        *place = (struct aux_place){0};
        return read_number(operand->word, &place->start) ? NULL : refuse(parser);
    }
    const char *where = *path ? *path : "the kernel";
    aux_places places = {0};
    struct aux_error *error = aux_lookup(*path, operand->word, &places);
    if (!error && !places.count && *path && or_kernel) {
        *path = NULL;
        aux_error_destroy(aux_lookup(NULL, operand->word, &places));
    }
    if (!error && !places.count)
        error = aux_error_create(AUX_ERROR_USAGE,
                                 "%s has no function named %s: it may be inlined or stripped; "
                                 "if it is in a library, write %s@FILE",
                                 where, operand->word, operand->word);
    if (!error)
        error = choose(operand, &places, place);
    free(places.items);
    return error;
}

static struct aux_error *whole_file(const struct parser *parser, struct aux_code_range *range)
{
    struct stat status;
    if (!range->path || stat(range->path, &status))
        return refuse(parser);
    range->size = (uint64_t)status.st_size;
    return NULL;
}

static struct aux_error *take_range(struct parser *parser, bool sized, struct aux_code_range *range)
{
    struct operand first = {0}, last = {0};
    const char *file = NULL;
    AUX_TRY(take_operand(parser, &first));
    if (take(parser, '/'))
        AUX_TRY(take_operand(parser, &last));
    if (take(parser, '@'))
        AUX_TRY(take_word(parser, BLANKS ",", &file));
    *range = (struct aux_code_range){0};
    if (file || (parser->program && !is_number(&first)))
        AUX_TRY(keep_real_path(parser, file ? file : parser->program, &range->path));
    if (strcmp(first.word, "*") == 0)
        return whole_file(parser, range);

    struct aux_place place = {0};
    AUX_TRY(resolve(parser, &first, !file, &range->path, &place));
    range->start = place.start;
    range->size = sized ? place.size : 0;
    if (!last.word)
        return NULL;
    AUX_TRY(resolve(parser, &last, false, &range->path, &place));
    if (!is_number(&last) && place.start < range->start)
        return aux_error_create(AUX_ERROR_USAGE, "%s lies before %s, so swap them in \"%s\"",
                                last.word, first.word, parser->text);
    range->size = is_number(&last) ? place.start : place.start + place.size - range->start;
    return NULL;
}

static const char *const ACTIONS[] = {
    [AUX_FILTER_RANGE] = "filter",
    [AUX_FILTER_START] = "start",
    [AUX_FILTER_STOP] = "stop",
    [AUX_FILTER_TRACESTOP] = "tracestop",
};

static struct aux_error *take_filter(struct parser *parser, struct aux_address_filter *filter)
{
    const char *word;
    AUX_TRY(take_word(parser, BLANKS, &word));
    unsigned action = 0;
    while (strcmp(word, ACTIONS[action]) != 0)
        if (++action == AUX_COUNT(ACTIONS))
            return refuse(parser);
    filter->action = action;
    const bool sized = action == AUX_FILTER_RANGE || action == AUX_FILTER_TRACESTOP;
    AUX_TRY(take_range(parser, sized, &filter->range));
    if (filter->range.size && filter->range.size - 1 > ~filter->range.start)
        return aux_error_create(AUX_ERROR_USAGE, "a range in \"%s\" runs past the last address",
                                parser->text);
    if (sized && !filter->range.size)
        return aux_error_create(AUX_ERROR_USAGE,
                                "a range in \"%s\" has no size: give one, as in START/0x40",
                                parser->text);
    return NULL;
}

struct aux_error *aux_address_filters_init(struct aux_address_filters *filters, const char *text,
                                           const char *program)
{
    *filters = (struct aux_address_filters){0};
    struct parser parser = {text, text, program, &filters->arena};
    do {
        if (filters->count == AUX_MAX_FILTERS)
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "no unit has more than %d address filters; one range can cover "
                                    "several functions, as in 'filter first / last'",
                                    AUX_MAX_FILTERS);
        struct aux_address_filter filter = {0};
        AUX_TRY(take_filter(&parser, &filter));
        AUX_TRY_ALLOC(AUX_PUSH(filters, filter));
    } while (take(&parser, ',') || *parser.at);
    return NULL;
}

void aux_address_filters_deinit(struct aux_address_filters *filters)
{
    free(filters->items);
    aux_arena_deinit(&filters->arena);
}

void aux_address_filters_format(const struct aux_address_filters *filters, struct aux_text *text)
{
    AUX_EACH (filter, filters) {
        /* To the kernel, a tracestop is a stop with a size. */
        const bool stops = filter->action == AUX_FILTER_TRACESTOP;
        aux_text_printf(text, "%s%s 0x%" PRIx64, filter == filters->items ? "" : ",",
                        ACTIONS[stops ? AUX_FILTER_STOP : filter->action], filter->range.start);
        if (filter->range.size)
            aux_text_printf(text, "/0x%" PRIx64, filter->range.size);
        if (filter->range.path)
            aux_text_printf(text, "@%s", filter->range.path);
    }
}

const char *aux_address_filters_unwritable_path(const struct aux_address_filters *filters)
{
    AUX_EACH (filter, filters)
        if (filter->range.path && strpbrk(filter->range.path, BLANKS ","))
            return filter->range.path;
    return NULL;
}

struct aux_error *aux_code_range_parse(const char *text, const char *program,
                                       struct aux_arena *arena, struct aux_code_range *range)
{
    struct parser parser = {text, text, program, arena};
    AUX_TRY(take_range(&parser, true, range));
    return parser.at[strspn(parser.at, BLANKS)] ? refuse(&parser) : NULL;
}
