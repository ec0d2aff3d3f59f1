/* The values of options. On a mistake, each function here says what is wrong, and exits. */
#pragma once

#include "base/text.h"

/* The keys of options that have no letter. */
enum {
    CLI_FIRST_KEY = 0x200
};

/* One of the words that an option takes. A list of them ends at a NULL name. */
struct cli_choice {
    const char *name;
    int value;
    bool is_synonym; /* As perf's name for the same thing is. Messages do not list it. */
};

/* Exits unless `error` is NULL. */
void cli_check_option(struct aux_error *error);
AUX_PRINTF(1, 2) _Noreturn void cli_refuse_usage(const char *format, ...);

/* In decimal, from 1 to `most`. */
unsigned cli_parse_count(const char *option, const char *text, unsigned most);
uint64_t cli_parse_address(const char *option, const char *text);
int cli_parse_choice(const char *option, const char *text, const struct cli_choice *choices);

/* Each of these returns the text that it was given. */
const char *cli_parse_names(const char *option, const char *text);
const char *cli_parse_function(const char *text);
const char *cli_parse_file(const char *option, const char *path);
const char *cli_parse_folder(const char *option, const char *path);

/* perf's build-id cache, which `path` then holds. NULL if there is no home folder. */
const char *cli_default_cache(struct aux_text *path);
