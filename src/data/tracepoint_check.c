#include "data/tracepoint_check.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 200, /* Of brackets. */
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
    if (length > AUX_MAX_FORMAT_TOKEN)
        return false;
    *text += length;
    return length;
}

/*
 * A type and a name, such as `__data_loc char[] name` or `char comm[16]`. The library leaks memory
 * unless two words come before the brackets.
 */
static bool skip_declaration(const char **text, const char **name)
{
    unsigned words = 0;
    for (skip_run(text, " "); strspn(*text, AUX_FORMAT_WORD); skip_run(text, " *")) {
        *name = *text;
        words++;
        if (!skip_run(text, AUX_FORMAT_WORD))
            return false;
    }
    while (skip(text, "[")) {
        skip_run(text, AUX_FORMAT_WORD " ()+-*/<");
        if (!skip(text, "]"))
            return false;
    }
    skip_run(text, " ");
    const char *const last = *text;
    if (skip_run(text, AUX_FORMAT_WORD))
        *name = last;
    return words > 1 && !memchr(*name, '*', strcspn(*name, "[;"));
}

static bool skip_number(const char **text, const char *label)
{
    return skip(text, label) && skip_run(text, AUX_FORMAT_DIGITS) && skip(text, ";");
}

static bool skip_fields(const char **text, struct aux_format_outline *outline)
{
    const char *start = *text;
    while (skip(text, "\tfield:"))
        if (outline->field_count == AUX_MAX_FORMAT_FIELDS ||
            !skip_declaration(text, &outline->fields[outline->field_count++]) ||
            !skip_number(text, ";\toffset:") || !skip_number(text, "\tsize:") ||
            (**text != '\n' && !skip_number(text, "\tsigned:")) || !skip(text, "\n"))
            return false;
    return *text > start;
}

bool aux_format_has_field(const struct aux_format_outline *outline, size_t first, const char *text)
{
    const size_t length = strspn(text, AUX_FORMAT_WORD);
    for (size_t i = first; i < outline->field_count; i++)
        if (strncmp(outline->fields[i], text, length) == 0 &&
            strspn(outline->fields[i], AUX_FORMAT_WORD) == length)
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
static bool is_print_format(const char *text, const struct aux_format_outline *outline)
{
    static const char opening[] = "([{", closing[] = ")]}";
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
            if (!skip(&text, "ent.") && !aux_format_has_field(outline, 0, text))
                return false;
        } else if (skip(&text, "__get_")) {
            skip_run(&text, AUX_FORMAT_WORD);
            if (*text != '(' || !aux_format_has_field(outline, 0, text + 1))
                return false;
        } else if (strchr(opening, *text)) {
            if (depth == MAX_DEPTH)
                return false;
            expected[depth++] = closing[strchr(opening, *text++) - opening];
        } else if (strchr(closing, *text)) {
            if (!depth || expected[--depth] != *text++)
                return false;
        } else if (!skip_run(&text, AUX_FORMAT_WORD) && !skip_run(&text, " \t\n,.;:?=<>!~&|^+-*")) {
            return false;
        }
    }
    return !depth;
}

/* The library looks for every sample's id where one of the formats has it. */
static bool starts_with_id(const char *fields)
{
    return skip(&fields, "\tfield:unsigned short common_type;\toffset:0;\tsize:2;");
}

bool aux_format_outline(const char *text, struct aux_format_outline *outline)
{
    const char *const format = text;
    if (strlen(text) > AUX_MAX_FORMAT_SIZE || !skip(&text, "name: ") ||
        !skip_run(&text, AUX_FORMAT_WORD "-") || !skip(&text, "\nID: "))
        return false;
    const unsigned long id = strtoul(text, NULL, 10);
    *outline = (struct aux_format_outline){.id = (int)id};
    if (id > UINT16_MAX || (*text == '0' && id) || !skip_run(&text, AUX_FORMAT_DIGITS) ||
        !skip(&text, "\nformat:\n") || !starts_with_id(text) || !skip_fields(&text, outline) ||
        !skip(&text, "\n"))
        return false;
    outline->common_count = outline->field_count;
    if ((*text == '\t' && !skip_fields(&text, outline)) || !skip(&text, "\nprint fmt: "))
        return false;
    outline->print_at = (size_t)(text - format);
    return *text == '"' && is_print_format(text, outline);
}
