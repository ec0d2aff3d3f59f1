#include "machine/debug_file.h"

#include "base/cursor.h"
#include "base/file.h"
#include "machine/debuginfod.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

struct search {
    const struct aux_wanted_file *wanted;
    const char *root;
    struct aux_build_id id; /* The binary's own. If it has none, `crc` decides. */
    const char *link;       /* The name in .gnu_debuglink, or NULL. */
    uint32_t crc;
    struct aux_shortage *shortage;
    struct aux_bytes found;
};

/* The section holds a name with no folder, padding to a multiple of four bytes, and the debug
 * file's CRC-32. */
static void read_debuglink(struct search *search, const struct aux_elf *elf)
{
    struct aux_elf_section section;
    if (!aux_elf_section_named(elf, ".gnu_debuglink", &section))
        return;
    struct aux_cursor cursor = aux_cursor_over(section.bytes);
    const char *name = aux_cursor_string(&cursor);
    aux_cursor_take(&cursor, -cursor.position % 4);
    search->crc = aux_cursor_u32(&cursor);
    search->link = cursor.overrun || strchr(name, '/') ? NULL : name;
}

static bool belongs(const struct search *search, const struct aux_elf *debug)
{
    if (!aux_build_id_is_known(&search->id))
        return crc32_z(0, debug->bytes.data, debug->bytes.size) == search->crc;
    const struct aux_build_id id = aux_elf_build_id(debug);
    return aux_build_id_equal(&id, &search->id);
}

static bool is_usable(const struct search *search, struct aux_bytes bytes)
{
    struct aux_elf debug;
    if (!AUX_SUCCEEDS(search->shortage, aux_elf_init(&debug, bytes)))
        return false;
    struct aux_elf_section symtab;
    const bool usable = aux_elf_section_named(&debug, ".symtab", &symtab) && symtab.bytes.size &&
                        belongs(search, &debug);
    aux_elf_deinit(&debug);
    return usable;
}

/* Like every try_ function, returns true if it found the file. */
static AUX_PRINTF(2, 3) bool try_path(struct search *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return false;

    struct aux_bytes bytes;
    aux_dismiss(search->shortage, aux_file_map(path, &bytes));
    if (!is_usable(search, bytes)) {
        aux_file_unmap(bytes);
        return false;
    }
    search->found = bytes;
    return true;
}

/* The length of the folder in `path`, with its slash. */
static int folder_length(const char *path)
{
    const char *slash = memrchr(path, '/', strnlen(path, PATH_MAX));
    return slash ? (int)(slash - path) + 1 : 0;
}

static bool try_debuglink(struct search *search, const char *path)
{
    const char *recorded = search->wanted->path, *link = search->link;
    return link &&
           (try_path(search, "%.*s%s", folder_length(path), path, link) ||
            try_path(search, "%.*s.debug/%s", folder_length(path), path, link) ||
            (!aux_path_climbs(recorded) && try_path(search, "%s/usr/lib/debug/%.*s%s", search->root,
                                                    folder_length(recorded), recorded, link)));
}

/* The cached binary may have a symtab that was stripped from the installed one. */
static bool try_cache(struct search *search, const char *root, const char *folder)
{
    /* An entry is named after the id as perf recorded it, padding included. */
    const struct aux_build_id *recorded = &search->wanted->build_id;
    char id[AUX_BUILD_ID_TEXT];
    aux_build_id_format(recorded->size ? recorded : &search->id, id);
    return root && (try_path(search, "%s%s/.build-id/%.2s/%s/debug", root, folder, id, id + 2) ||
                    try_path(search, "%s%s/.build-id/%.2s/%s/elf", root, folder, id, id + 2));
}

static bool try_build_id(struct search *search)
{
    const struct aux_search_path *places = &search->wanted->search;
    const char *root = search->root, *recorded = search->wanted->path;
    const int length = aux_live_path_length(recorded);
    char id[AUX_BUILD_ID_TEXT];
    aux_build_id_format(&search->id, id);
    return try_path(search, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id, id + 2) ||
           try_cache(search, places->buildid_dir, "") ||
           try_cache(search, places->symfs, "/.debug") ||
           (!aux_path_climbs(recorded) &&
            (try_path(search, "%s/usr/lib/debug/%.*s.debug", root, length, recorded) ||
             try_path(search, "%s/usr/lib/debug/%.*s", root, length, recorded)));
}

struct aux_bytes aux_debug_file_map(const struct aux_wanted_file *wanted, const char *path,
                                    const struct aux_elf *elf)
{
    struct search search = {
        .wanted = wanted,
        .shortage = wanted->shortage,
        .root = wanted->search.symfs ? wanted->search.symfs : "",
        .id = aux_elf_build_id(elf),
    };
    read_debuglink(&search, elf);
    if (!try_debuglink(&search, path) && aux_build_id_is_known(&search.id))
        try_build_id(&search);
    return search.found;
}

struct aux_bytes aux_debug_file_fetch(const struct aux_elf *elf, struct aux_shortage *shortage)
{
    struct search search = {.shortage = shortage, .id = aux_elf_build_id(elf)};
    char *path = aux_debuginfod_fetch(AUX_FETCH_DEBUG_FILE, &search.id);
    if (path)
        try_path(&search, "%s", path);
    free(path);
    return search.found;
}
