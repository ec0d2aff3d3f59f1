/* Files as read-only memory. The kernel reads each page when it is first touched. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Maps a regular file. Anything else is refused unread, so a path from a trace is safe here. */
AUX_MUST_USE struct aux_error *aux_file_map(const char *path, struct aux_bytes *bytes);
/* The same for one that is open. `name` is for messages. */
AUX_MUST_USE struct aux_error *aux_file_map_descriptor(int fd, const char *name,
                                                       struct aux_bytes *bytes);
/* Opens an input that the user named, which must be a regular file or a FIFO. */
AUX_MUST_USE struct aux_error *aux_file_open_input(const char *path, int *fd);
/* Maps an input that the user named: a file, or a pipe ("-" is stdin), which is read to its end. */
AUX_MUST_USE struct aux_error *aux_file_map_input(const char *path, struct aux_bytes *bytes);
/* Reads a regular file that cannot be mapped or has no size, such as those in /proc. */
AUX_MUST_USE struct aux_error *aux_file_read(const char *path, struct aux_bytes *bytes);
/* Zeroed memory that aux_file_unmap() frees. NULL if `size` is 0, or there is none. */
void *aux_memory_map(size_t size);
void aux_file_unmap(struct aux_bytes bytes);

/* The whole pages in some bytes. */
struct aux_bytes aux_whole_pages(struct aux_bytes bytes);
/* Takes the whole pages in a part of a mapped file out of memory. They can still be read. */
void aux_file_drop_pages(struct aux_bytes part);

/* Waits for room even if `fd` does not block. False, with errno set, if it fails. */
bool aux_write_all(int fd, const void *data, size_t size);

/* Creates a file with no name, in $TMPDIR or /tmp. */
AUX_MUST_USE struct aux_error *aux_file_temporary(int *fd);
AUX_MUST_USE struct aux_error *aux_file_write_temporary(int fd, struct aux_bytes bytes);
