#include "machine/binary.h"

#include "base/file.h"
#include "machine/debug_file.h"
#include "machine/elf.h"
#include "machine/lines.h"
#include "machine/locate.h"
#include "machine/symbols.h"

#include <pthread.h>

struct aux_binary {
    struct aux_wanted_file wanted;
    pthread_mutex_t lock; /* Held to do either step. Once its flag is set, a result is read-only. */

    _Atomic bool located;
    struct aux_binary_file file;

    _Atomic bool symbols_read;
    struct aux_symbols *symbols; /* NULL if there are none. */
    struct aux_bytes debug_file;

    _Atomic bool lines_read;
    struct aux_lines *lines; /* NULL if there are none. */

    char path[];
};

struct aux_binary *aux_binary_create(const char *path, const struct aux_build_id *build_id,
                                     bool kernel, const struct aux_search_path *search)
{
    const size_t path_size = strlen(path) + 1;
    struct aux_binary *binary = malloc(sizeof *binary + path_size);
    if (!binary)
        return NULL;
    *binary = (struct aux_binary){
        .wanted = {binary->path, *build_id, kernel, *search},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    memcpy(binary->path, path, path_size);
    return binary;
}

void aux_binary_destroy(struct aux_binary *binary)
{
    if (!binary)
        return;
    aux_lines_destroy(binary->lines);
    aux_symbols_destroy(binary->symbols);
    aux_file_unmap(binary->debug_file);
    aux_located_deinit(&binary->file);
    pthread_mutex_destroy(&binary->lock);
    free(binary);
}

const char *aux_binary_path(const struct aux_binary *binary)
{
    return binary->path;
}

const struct aux_build_id *aux_binary_build_id(const struct aux_binary *binary)
{
    return &binary->wanted.build_id;
}

const char *aux_binary_name(const struct aux_binary *binary)
{
    static const char kernel[] = "[kernel.kallsyms]";
    return strncmp(binary->path, kernel, strlen(kernel)) == 0 ? kernel : binary->path;
}

bool aux_binary_is_anonymous(const struct aux_binary *binary)
{
    return aux_path_is_anonymous(binary->path);
}

const struct aux_binary_file *aux_binary_file(struct aux_binary *binary)
{
    if (!binary->located) {
        pthread_mutex_lock(&binary->lock);
        if (!binary->located)
            binary->located = aux_locate(&binary->wanted, &binary->file);
        pthread_mutex_unlock(&binary->lock);
    }
    return binary->located ? &binary->file : NULL;
}

static void read_symbols(struct aux_binary *binary)
{
    struct aux_elf elf, debug;
    if (!aux_elf_init(&elf, binary->file.bytes))
        return;
    binary->debug_file = aux_debug_file_map(&binary->wanted, binary->file.path, &elf);
    const bool separate = aux_elf_init(&debug, binary->debug_file);
    binary->symbols = aux_symbols_create(&elf, separate ? &debug : &elf);
    if (separate)
        aux_elf_deinit(&debug);
    aux_elf_deinit(&elf);
}

bool aux_binary_symbol(struct aux_binary *binary, uint64_t file_offset, struct aux_symbol *symbol)
{
    if (!binary->symbols_read) {
        if (!aux_binary_file(binary))
            return false;
        pthread_mutex_lock(&binary->lock);
        if (!binary->symbols_read)
            read_symbols(binary);
        binary->symbols_read = true;
        pthread_mutex_unlock(&binary->lock);
    }
    return binary->symbols && aux_symbols_find(binary->symbols, file_offset, symbol);
}

bool aux_binary_source_line(struct aux_binary *binary, uint64_t file_offset, const char **file,
                            unsigned *line)
{
    if (!binary->lines_read) {
        aux_binary_symbol(binary, file_offset, &(struct aux_symbol){0});
        pthread_mutex_lock(&binary->lock);
        if (!binary->lines_read)
            binary->lines = aux_lines_create(binary->file.bytes, binary->debug_file);
        binary->lines_read = true;
        pthread_mutex_unlock(&binary->lock);
    }
    return binary->lines && aux_lines_find(binary->lines, file_offset, file, line);
}

struct aux_error *aux_binary_segments(struct aux_binary *binary, struct aux_load_segments *segments)
{
    const struct aux_binary_file *file = aux_binary_file(binary);
    AUX_TRY_ALLOC(file);
    if (file->status != AUX_BINARY_FOUND)
        return aux_error_create(AUX_ERROR_INPUT, "%s", file->problem);
    if (!aux_elf_has_magic(file->bytes)) {
        AUX_TRY_ALLOC(AUX_PUSH(segments, (struct aux_load_segment){.size = file->bytes.size}));
        return NULL;
    }

    /* The search has read this header, so only memory can be lacking. */
    struct aux_elf elf;
    AUX_TRY_ALLOC(aux_elf_init(&elf, file->bytes));
    const size_t before = segments->count;
    const bool listed = aux_elf_segments(&elf, PF_X, segments);
    aux_elf_deinit(&elf);
    AUX_TRY_ALLOC(listed);
    if (segments->count == before)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s has no executable segment; give a linked program or library",
                                file->path);
    return NULL;
}
