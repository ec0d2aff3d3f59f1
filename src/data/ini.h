/* An .ini file as people save it: any line ends, indentation, letter case and trailing commas. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

struct aux_ini_entry {
    const char *section;
    const char *key; /* Without any remark in brackets, as in TRCCONFIGR(id:0x4). */
    const char *value;
    unsigned line;
    unsigned section_line; /* It tells two sections of one name apart. */
};

struct aux_ini {
    const char *name; /* For messages. */
    AUX_VEC(struct aux_ini_entry) entries;
    struct aux_arena arena;
};

/* `ini` needs aux_ini_deinit() even after an error. */
AUX_MUST_USE struct aux_error *aux_ini_parse(struct aux_ini *ini, const char *name,
                                             struct aux_bytes text);
void aux_ini_deinit(struct aux_ini *ini);

/* The first with these names, whatever their letter case. NULL if there is none. */
const struct aux_ini_entry *aux_ini_find(const struct aux_ini *ini, const char *section,
                                         const char *key);
/* The same, within the very section that `neighbour` is in. */
const struct aux_ini_entry *aux_ini_find_beside(const struct aux_ini *ini,
                                                const struct aux_ini_entry *neighbour,
                                                const char *key);
/* Like aux_ini_find(), but it is an error if the entry is absent or empty. */
AUX_MUST_USE struct aux_error *aux_ini_require(const struct aux_ini *ini, const char *section,
                                               const char *key, const struct aux_ini_entry **entry);
/* Leaves `number` alone if `entry` is NULL. */
AUX_MUST_USE struct aux_error *aux_ini_number(const struct aux_ini *ini,
                                              const struct aux_ini_entry *entry, uint64_t *number);

enum {
    AUX_INI_LINE = 200 /* inih's limit, with the line's end. */
};

/* Copies the next item of a list with commas, and moves past it. False at the end. */
bool aux_ini_next_item(const char **list, char item[AUX_INI_LINE]);
