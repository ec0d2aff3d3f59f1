#include "data/tracepoint_check.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define WORD DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

enum {
    MAX_DEPTH = 200, /* Of brackets. The library recurses for each. */
};

static bool skip(const char **text, const char *prefix)
{
    const bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool skip_run(const char **text, const char *characters)
{
    const size_t length = strspn(*text, characters);
    *text += length;
    return length;
}

/* A type and a name, such as `__data_loc char[] name` or `char comm[16]`. */
static bool skip_declaration(const char **text)
{
    unsigned words = 0;
    for (skip_run(text, " "); skip_run(text, WORD); skip_run(text, " *")) {
        words++;
        skip_run(text, " *");
        while (skip(text, "[")) {
            skip_run(text, WORD " ()+-*/<");
            if (!skip(text, "]"))
                return false;
        }
    }
    return words > 1;
}

static bool skip_number(const char **text, const char *label)
{
    return skip(text, label) && skip_run(text, DIGITS) && skip(text, ";");
}

static bool skip_fields(const char **text)
{
    const char *start = *text;
    while (skip(text, "\tfield:"))
        if (!skip_declaration(text) || !skip_number(text, ";\toffset:") ||
            !skip_number(text, "\tsize:") || (**text != '\n' && !skip_number(text, "\tsigned:")) ||
            !skip(text, "\n"))
            return false;
    return *text > start;
}

bool aux_is_field_list(const char *text)
{
    return skip_fields(&text) && !*text;
}

/* Whether the word that starts `text` is the name of a field of `format`, before its end. */
static bool names_field(const char *text, const char *format, const char *end)
{
    const size_t length = strspn(text, WORD);
    const char *found = format;
    while (length && (found = memmem(found + 1, (size_t)(end - found - 1), text, length)))
        if (strchr(" *", found[-1]) && strchr(";[", found[length]))
            return true;
    return false;
}

/* The library takes a name that it does not know for 0. */
static bool may_divide(const char *divisor)
{
    return *divisor == '(' || skip(&divisor, "REC->") || skip(&divisor, "sizeof") ||
           strtoull(divisor, NULL, 0) != 0;
}

static bool skip_quoted(const char **text)
{
    const char quote = *(*text)++;
    for (; **text && **text != quote; ++*text)
        if (**text == '\\' && (*text)[1])
            ++*text;
    return **text && *(*text)++;
}

/* A C string and its arguments: whole tokens, matched brackets, and only fields that exist. */
static bool is_print_format(const char *text, const char *format)
{
    static const char opening[] = "([{", closing[] = ")]}";
    const char *const fields_end = text;
    char expected[MAX_DEPTH];
    size_t depth = 0;
    while (*text) {
        if (*text == '"' || *text == '\'') {
            if (!skip_quoted(&text))
                return false;
        } else if (skip_run(&text, "/%")) {
            skip_run(&text, " ");
            if (!may_divide(text))
                return false;
        } else if (skip(&text, "REC->")) {
            /* Some kernels name the common fields as their own source does. */
            if (!skip(&text, "ent.") && !names_field(text, format, fields_end))
                return false;
        } else if (skip(&text, "__get_")) {
            skip_run(&text, WORD);
            if (*text != '(' || !names_field(text + 1, format, fields_end))
                return false;
        } else if (strchr(opening, *text)) {
            if (depth == MAX_DEPTH)
                return false;
            expected[depth++] = closing[strchr(opening, *text++) - opening];
        } else if (strchr(closing, *text)) {
            if (!depth || expected[--depth] != *text++)
                return false;
        } else if (!skip_run(&text, WORD) && !skip_run(&text, " \t\n,.;:?=<>!~&|^+-*")) {
            return false;
        }
    }
    return !depth;
}

bool aux_is_event_format(const char *text)
{
    const char *const format = text;
    if (!skip(&text, "name: ") || !skip_run(&text, WORD "-") || !skip(&text, "\nID: ") ||
        !skip_run(&text, DIGITS) || !skip(&text, "\nformat:\n") || !skip_fields(&text) ||
        !skip(&text, "\n"))
        return false;
    if (*text == '\t' && !skip_fields(&text))
        return false;
    return skip(&text, "\nprint fmt: ") && *text == '"' && is_print_format(text, format);
}
