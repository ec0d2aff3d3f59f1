/* The files of a CoreSight snapshot, in a folder or in a pack. No name leads out of the folder. */
#pragma once

#include "base/arena.h"
#include "machine/pack.h"

struct aux_folder {
    const char *name;            /* For messages. */
    const char *root;            /* With no links in it. NULL for a pack. */
    const struct aux_pack *pack; /* Or NULL. */
    struct aux_members files;    /* Those that have been read, under the names asked for. */
    struct aux_arena arena;
};

/*
 * `path` is that of a folder with a snapshot.ini, or of that file, or else `pack` is made from such
 * a folder. For any other input, gives NULL and no error.
 */
AUX_MUST_USE struct aux_error *aux_folder_open(const char *path, const struct aux_pack *pack,
                                               struct aux_folder **result);
bool aux_names_folder(const char *path);
void aux_folder_close(struct aux_folder *folder);

/*
 * Finds a file as Windows would: whatever the letter case, and with either slash. Its bytes last as
 * long as the folder. If there is no such file, the error's `errnum` is ENOENT.
 */
AUX_MUST_USE struct aux_error *aux_folder_read(struct aux_folder *folder, const char *name,
                                               struct aux_bytes *bytes);
/* Whether the byte is of a file that has been read. */
bool aux_folder_holds(const struct aux_folder *folder, const uint8_t *byte);
/* Of the files that have been read. */
uint64_t aux_folder_size(const struct aux_folder *folder);
