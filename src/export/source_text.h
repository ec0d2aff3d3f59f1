/* The text of the source files that DWARF names, as they are on this computer. */
#pragma once

#include "base/text.h"

/*
 * Appends a line, escaped and without its indentation. False, with nothing added, if the file
 * cannot be read or the line is blank.
 */
bool aux_text_source(struct aux_text *text, const char *file, unsigned line);
