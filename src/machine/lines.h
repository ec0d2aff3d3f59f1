/* The DWARF line tables of one binary, read through libdw one compilation unit at a time. */
#pragma once

#include "machine/binary.h"

struct aux_lines;

/*
 * Takes the tables of `debug`, which may be empty, or else of `binary`. The bytes must outlive the
 * result. NULL if neither has any, or memory runs out.
 */
struct aux_lines *aux_lines_create(struct aux_bytes binary, struct aux_bytes debug,
                                   struct aux_shortage *shortage);
void aux_lines_destroy(struct aux_lines *lines);

/* Any thread may call this. */
bool aux_lines_find(struct aux_lines *lines, uint64_t file_offset, const char **file,
                    unsigned *line);
/* As aux_binary_source_frames(). Any thread may call this. */
size_t aux_lines_find_frames(struct aux_lines *lines, uint64_t file_offset,
                             struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES]);
/* As aux_binary_source_folder(). Any thread may call this. */
const char *aux_lines_folder(struct aux_lines *lines, uint64_t file_offset);
/* As aux_outline_read(). Any thread may call this. */
AUX_MUST_USE bool aux_lines_outline(struct aux_lines *lines, const struct aux_load_segments *code,
                                    struct aux_outline *outline);
/* See aux_binary_inlined_frames(). */
size_t aux_lines_name_frames(struct aux_lines *lines, uint64_t file_offset,
                             struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES], uint64_t *size);
