/* The small files of /proc and /sys, and the files that the recorder leaves beside a recording. */
#pragma once

#include "base/bytes.h"
#include "base/text.h"
#include "record/options.h"

enum {
    AUX_LINE_SIZE = 4096
};

/* Appends a file, whose size need not be known beforehand. False if it cannot be read. */
AUX_PRINTF(2, 3) bool aux_read_file(struct aux_text *text, const char *format, ...);
/* Reads the first line, without its end. False, with "", if it cannot be read. */
AUX_PRINTF(2, 3) bool aux_read_line(char line[AUX_LINE_SIZE], const char *format, ...);
/* Reads a number in `base`, as strtoull() takes it, or gives `fallback`. */
AUX_PRINTF(3, 4) uint64_t aux_read_number(int base, uint64_t fallback, const char *format, ...);

/* "/sys", unless SYSFS_PATH names another tree, as it may for perf. */
const char *aux_sysfs(void);
/* Where the kernel's kallsyms, modules and kcore are: "/proc", unless PROCFS_PATH says. */
const char *aux_procfs(void);

/* Appends a list such as "0,4-7". `what` is for the message. */
AUX_MUST_USE struct aux_error *aux_id_list_parse(aux_id_list *ids, const char *what,
                                                 const char *text);
/* Appends the entries of a folder that are numbers, such as the threads of a process. */
AUX_MUST_USE struct aux_error *aux_id_list_scan(aux_id_list *ids, const char *folder);
bool aux_id_list_has(const aux_id_list *ids, int32_t id);

/* Makes the folders that lead to `path`. */
AUX_MUST_USE struct aux_error *aux_make_parents(const char *path);
/* Makes a file of mode 0600, which appears whole or not at all. */
AUX_MUST_USE struct aux_error *aux_save_file(const char *path, struct aux_bytes bytes);
