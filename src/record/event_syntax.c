#include "record/event_syntax.h"

#include <string.h>

enum {
    MOST_EVENTS = 1024,
    MOST_MODIFIERS = 16, /* perf's. */
};

static const char MODIFIERS[] = "ukhIGHpPSDWeb";

static char *copy(struct aux_arena *arena, const char *text, size_t length)
{
    char *result = aux_arena_alloc(arena, length + 1);
    return result ? memcpy(result, text, length) : NULL;
}

static struct aux_error *refuse(const char *text, const char *fault)
{
    return aux_error_create(AUX_ERROR_USAGE,
                            "cannot read the event \"%s\": %s; events look like intel_pt/cyc/u, "
                            "cpu-clock:u or sched:sched_switch",
                            text, fault);
}

static struct aux_error *parse_terms(struct aux_event_spec *spec, char *list)
{
    for (char *word; (word = strsep(&list, ","));) {
        word += strspn(word, " ");
        if (!*word)
            continue;
        struct aux_event_term term = {"@", word + 1};
        if (*word != '@') {
            term.name = strsep(&word, "=");
            term.value = word ? word : "1";
        }
        if (!*term.name || !*term.value)
            return refuse(spec->text, "a term lacks its name or its value");
        AUX_TRY_ALLOC(AUX_PUSH(&spec->terms, term));
    }
    return NULL;
}

/* The first slash of a breakpoint may bring its length, not terms: mem:0x1000/8:w/period=2/. */
static size_t name_length(const char *text)
{
    size_t length = strcspn(text, "/,{}");
    if (strncmp(text, "mem:", 4) == 0 && text[length] == '/' && text[length + 1] >= '0' &&
        text[length + 1] <= '9')
        length += 1 + strcspn(text + length + 1, "/,{}");
    return length;
}

/* With no terms, the modifiers follow the last colon, which may instead be a tracepoint's. */
static void split_modifiers(struct aux_event_spec *spec, char *name)
{
    char *colon = strrchr(name, ':');
    if (colon && !colon[1 + strspn(colon + 1, MODIFIERS)]) {
        *colon = '\0';
        spec->modifiers = colon + 1;
    }
}

static struct aux_error *parse_event(struct aux_event_specs *specs, const char **at, bool follower)
{
    if (specs->count == MOST_EVENTS)
        return aux_error_create(AUX_ERROR_USAGE, "a recording has at most %d events", MOST_EVENTS);
    const char *text = *at + strspn(*at, " ");
    const size_t length = name_length(text);
    const char *end = text + length;
    if (*end == '/') {
        end = strchr(end + 1, '/');
        if (!end)
            return refuse(text, "its terms lack their closing slash");
        end += strcspn(end, ",{}");
    }
    *at = end;
    const char *whole = copy(&specs->arena, text, (size_t)(end - text));
    char *name = copy(&specs->arena, text, (size_t)(end - text));
    AUX_TRY_ALLOC(whole && name);
    if (!length)
        return refuse(text, "a name is missing");
    AUX_TRY_ALLOC(AUX_PUSH(specs, (struct aux_event_spec){whole, name, "", .follower = follower}));
    struct aux_event_spec *spec = &AUX_LAST(specs);
    if (!name[length]) {
        split_modifiers(spec, name);
        return NULL;
    }
    name[length] = '\0';
    char *rest = name + length + 1;
    AUX_TRY(parse_terms(spec, strsep(&rest, "/")));
    spec->modifiers = rest + (*rest == ':');
    return NULL;
}

static struct aux_error *parse_group(struct aux_event_specs *specs, const char **at)
{
    const char *text = *at;
    const size_t first = specs->count;
    do {
        ++*at;
        AUX_TRY(parse_event(specs, at, specs->count > first));
    } while (**at == ',');
    if (**at != '}')
        return refuse(text, "its group lacks a closing brace");
    *at += (*at)[1] == ':' ? 2 : 1;

    const size_t shared = strcspn(*at, ",");
    if (shared > MOST_MODIFIERS)
        return refuse(text, "a group has at most 16 modifiers");
    for (size_t i = first; i < specs->count; i++) {
        const size_t own = strlen(specs->items[i].modifiers);
        char *both = aux_arena_alloc(&specs->arena, own + shared + 1);
        AUX_TRY_ALLOC(both);
        memcpy(mempcpy(both, specs->items[i].modifiers, own), *at, shared);
        specs->items[i].modifiers = both;
    }
    *at += shared;
    return NULL;
}

struct aux_error *aux_event_specs_parse(struct aux_event_specs *specs, const char *text)
{
    for (const char *at = text;; at++) {
        AUX_TRY(*at == '{' ? parse_group(specs, &at) : parse_event(specs, &at, false));
        if (!*at)
            return NULL;
        if (*at != ',')
            return refuse(text, "a brace is out of place");
    }
}

void aux_event_specs_deinit(struct aux_event_specs *specs)
{
    AUX_EACH (spec, specs)
        free(spec->terms.items);
    free(specs->items);
    aux_arena_deinit(&specs->arena);
}

const char *aux_event_spec_term(const struct aux_event_spec *spec, const char *name)
{
    const char *value = NULL;
    AUX_EACH (term, &spec->terms)
        if (strcmp(term->name, name) == 0)
            value = term->value;
    return value;
}
