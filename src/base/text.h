/*
 * A growing piece of text. All zeros is an empty one. When memory runs out `failed` is set and
 * stays set, so a writer appends freely and checks once.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <endian.h>
#include <string.h>

enum {
    /* So many bytes past the end are always allocated, so text can be copied in whole pieces. */
    AUX_TEXT_SLACK = 64
};

struct aux_text {
    char *items; /* Not NUL-terminated: see aux_text_string(). */
    size_t count, capacity;
    bool failed;
};

/* Where finished text goes. */
struct aux_writer {
    struct aux_error *(*write)(void *self, const char *data, size_t size);
    void *self;
};

void aux_text_deinit(struct aux_text *text);

/* Room for `size` more bytes, which the caller fills and adds to `count`. NULL if there is none. */
static inline char *aux_text_room(struct aux_text *text, size_t size)
{
    if (AUX_RESERVE(text, size + AUX_TEXT_SLACK))
        return text->items + text->count;
    text->failed = true;
    return NULL;
}

static inline void aux_text_append(struct aux_text *text, const char *data, size_t size)
{
    char *room = aux_text_room(text, size);
    if (room) {
        memcpy(room, data, size);
        text->count += size;
    }
}

static inline void aux_text_add(struct aux_text *text, const char *string)
{
    aux_text_append(text, string, strlen(string));
}

/* For a binary format: the low `size` bytes of `number`. */
static inline void aux_text_little_endian(struct aux_text *text, uint64_t number, size_t size)
{
    number = htole64(number);
    aux_text_append(text, (const char *)&number, size);
}

AUX_PRINTF(2, 3) void aux_text_printf(struct aux_text *text, const char *format, ...);

/*
 * Appends a name that came from a trace or a binary. Control characters and bytes that are not
 * UTF-8 become \xNN, so the name cannot end a line or drive a terminal.
 */
void aux_text_escape(struct aux_text *text, const char *name);
/* The same, but keeps control characters, for a format such as JSON that quotes them itself. */
void aux_text_utf8(struct aux_text *text, const char *name);

/* The text as a C string, valid until the next change. It is "" if any of it has been lost. */
const char *aux_text_string(struct aux_text *text);
/* An error with the text as its message, or else that of memory. It ends the text's life. */
AUX_MUST_USE struct aux_error *aux_error_from_text(enum aux_error_code code, struct aux_text *text);
/* Hands the text to `writer` and empties it. */
AUX_MUST_USE struct aux_error *aux_text_flush(struct aux_text *text,
                                              const struct aux_writer *writer);
