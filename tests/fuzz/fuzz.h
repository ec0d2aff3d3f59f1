/* What the fuzz targets share. Each reading function drops its result and any error. */
#pragma once

#include "analyse/stats.h"

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes the next field off an input whose fields are joined by support.fuzz.fields(). */
struct aux_bytes fuzz_field(struct aux_bytes *input);
/* The same, as a string that the caller frees. */
char *fuzz_string(struct aux_bytes *input);
/* Writes a file in the working folder, which is the target's own. Returns `name`. */
const char *fuzz_file(const char *name, struct aux_bytes bytes);

/* Destroys the error, and says whether there was none. */
bool fuzz_succeeds(struct aux_error *error);
/* Drops the text, and fails after a while, as a closed pipe does. `self` is a size_t that is 0. */
struct aux_error *fuzz_write(void *self, const char *data, size_t size);

/* As the commands do. `script` prints `fields`, in the form of -F, if that is not NULL. */
void fuzz_info(const struct aux_session_options *options);
void fuzz_dump(const struct aux_session_options *options);
void fuzz_script(const struct aux_session_options *options, const char *itrace, const char *fields);

/* Counts with the fast walk, and again with events. Aborts if the totals differ. */
void fuzz_count_both_ways(const struct aux_session_options *options);
