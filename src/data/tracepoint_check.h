/* libtraceevent trusts the text of a format, and can crash on one that is damaged. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    AUX_MAX_FORMAT_SIZE = 64 << 10,
    AUX_MAX_FORMAT_FIELDS = 256,
    AUX_MAX_FORMAT_TOKEN = 4096, /* The library has room for 8192 bytes. */
};

#define AUX_FORMAT_DIGITS "0123456789"
#define AUX_FORMAT_WORD AUX_FORMAT_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

/* It points into the text of the format. */
struct aux_format_outline {
    int id;
    size_t print_at; /* Where the string of its `print fmt` starts. */
    size_t field_count, common_count;
    const char *fields[AUX_MAX_FORMAT_FIELDS]; /* Their names, each up to the end of its word. */
};

/* False unless the text has the shape of an event's `format` file, as the kernel writes it. */
bool aux_format_outline(const char *text, struct aux_format_outline *outline);
/* Whether the word that starts `text` names a field, of those from the index `first` on. */
bool aux_format_has_field(const struct aux_format_outline *outline, size_t first, const char *text);
