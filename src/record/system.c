#include "record/system.h"

#include "base/draft.h"
#include "session/selection.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ID_LIMIT = 1 << 22, /* PID_MAX_LIMIT */
    MOST_IDS = 16384,   /* Twice the CPUs that Linux can have. */
};

static AUX_PRINTF(1, 0) FILE *open_formatted(const char *format, va_list arguments)
{
    char path[PATH_MAX];
    return vsnprintf(path, sizeof path, format, arguments) < PATH_MAX ? fopen(path, "re") : NULL;
}

static bool read_line(FILE *file, char line[AUX_LINE_SIZE])
{
    const bool found = file && fgets(line, AUX_LINE_SIZE, file);
    line[found ? strcspn(line, "\n") : 0] = '\0';
    if (file)
        fclose(file);
    return found;
}

bool aux_read_file(struct aux_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    FILE *file = open_formatted(format, arguments);
    va_end(arguments);
    if (!file)
        return false;
    for (char *room; !feof(file) && !ferror(file) && (room = aux_text_room(text, BUFSIZ));)
        text->count += fread(room, 1, BUFSIZ, file);
    const bool whole = feof(file);
    fclose(file);
    return whole;
}

bool aux_read_line(char line[AUX_LINE_SIZE], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    FILE *file = open_formatted(format, arguments);
    va_end(arguments);
    return read_line(file, line);
}

uint64_t aux_read_number(int base, uint64_t fallback, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    FILE *file = open_formatted(format, arguments);
    va_end(arguments);
    char line[AUX_LINE_SIZE], *end;
    read_line(file, line);
    const uint64_t number = strtoull(line, &end, base);
    return end == line ? fallback : number;
}

const char *aux_sysfs(void)
{
    const char *path = getenv("SYSFS_PATH");
    return path ? path : "/sys";
}

const char *aux_procfs(void)
{
    const char *path = getenv("PROCFS_PATH");
    return path ? path : "/proc";
}

bool aux_id_list_has(const aux_id_list *ids, int32_t id)
{
    AUX_EACH (each, ids)
        if (*each == id)
            return true;
    return false;
}

static struct aux_error *add_intervals(aux_id_list *ids, const char *what,
                                       const struct aux_intervals *intervals)
{
    uint64_t named = ids->count;
    AUX_EACH (interval, intervals) {
        if (interval->last > ID_LIMIT)
            return aux_error_create(AUX_ERROR_USAGE, "a number in %s is too large", what);
        named += interval->last - interval->first + 1;
        if (named > MOST_IDS)
            return aux_error_create(AUX_ERROR_USAGE, "%s takes at most %d numbers", what, MOST_IDS);
        for (int32_t id = (int32_t)interval->first; id <= (int32_t)interval->last; id++)
            AUX_TRY_ALLOC(aux_id_list_has(ids, id) || AUX_PUSH(ids, id));
    }
    return NULL;
}

struct aux_error *aux_id_list_parse(aux_id_list *ids, const char *what, const char *text)
{
    struct aux_intervals intervals = {0};
    struct aux_error *error = aux_parse_ids(what, text, &intervals);
    if (!error)
        error = add_intervals(ids, what, &intervals);
    free(intervals.items);
    return error;
}

struct aux_error *aux_id_list_scan(aux_id_list *ids, const char *folder)
{
    DIR *stream = opendir(folder);
    bool room = true;
    for (const struct dirent *entry; room && stream && (entry = readdir(stream));)
        if (isdigit((unsigned char)*entry->d_name))
            room = AUX_PUSH(ids, (int32_t)strtol(entry->d_name, NULL, 10));
    if (stream)
        closedir(stream);
    return room ? NULL : aux_error_memory();
}

struct aux_error *aux_make_parents(const char *path)
{
    char folder[PATH_MAX];
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(end - path), path);
        if (mkdir(folder, 0755) && errno != EEXIST)
            return aux_error_system(errno, "cannot make the folder %s", folder);
    }
    return NULL;
}

struct aux_error *aux_save_file(const char *path, struct aux_bytes bytes)
{
    struct aux_draft draft;
    AUX_TRY(aux_draft_open(&draft, path));
    const struct aux_writer writer = aux_draft_writer(&draft);
    return aux_draft_close(&draft, writer.write(writer.self, (const char *)bytes.data, bytes.size));
}
