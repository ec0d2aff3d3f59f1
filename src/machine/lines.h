/* The DWARF line tables of one binary, read through libdw one compilation unit at a time. */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>

struct aux_lines;

/*
 * Takes the tables of `debug`, which may be empty, or else of `binary`. The bytes must outlive the
 * result. NULL if neither has any, or memory runs out.
 */
struct aux_lines *aux_lines_create(struct aux_bytes binary, struct aux_bytes debug);
void aux_lines_destroy(struct aux_lines *lines);

/* Any thread may call this. */
bool aux_lines_find(struct aux_lines *lines, uint64_t file_offset, const char **file,
                    unsigned *line);
