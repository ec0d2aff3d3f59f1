#include "machine/binary.h"

#include "base/file.h"
#include "base/watch.h"
#include "machine/debug_file.h"
#include "machine/jitdump.h"
#include "machine/kernel_code.h"
#include "machine/lines.h"
#include "machine/locate.h"
#include "machine/module.h"
#include "machine/symbol_text.h"

#include <pthread.h>

struct aux_binary {
    struct aux_wanted_file wanted;
    pthread_mutex_t lock; /* Held to take a step. Once its flag is set, a result is read-only. */

    _Atomic bool located;
    struct aux_binary_file file;
    struct aux_binary_file module; /* The file of a module that no kcore holds. */

    _Atomic bool symbols_read;
    struct aux_symbols *symbols;  /* NULL if there are none. */
    struct aux_binary_file names; /* A separate debug file, or a perf-PID.map. */
    struct aux_load_segment module_text;

    _Atomic bool lines_read;
    struct aux_lines *lines; /* NULL if there are none. */

    char strings[];
};

static size_t string_size(const char *string)
{
    return string ? strlen(string) + 1 : 0;
}

static const char *keep_string(char **room, const char *string)
{
    if (!string)
        return NULL;
    const char *copy = *room;
    *room = mempcpy(*room, string, string_size(string));
    return copy;
}

struct aux_binary *aux_binary_create(const struct aux_wanted_file *wanted)
{
    struct aux_binary *binary = malloc(sizeof *binary + string_size(wanted->path) +
                                       string_size(wanted->name) + string_size(wanted->map_path));
    if (!binary)
        return NULL;
    *binary = (struct aux_binary){.wanted = *wanted, .lock = PTHREAD_MUTEX_INITIALIZER};
    char *room = binary->strings;
    binary->wanted.path = keep_string(&room, wanted->path);
    binary->wanted.name = wanted->name ? keep_string(&room, wanted->name) : binary->wanted.path;
    binary->wanted.map_path = keep_string(&room, wanted->map_path);
    return binary;
}

void aux_binary_destroy(struct aux_binary *binary)
{
    if (!binary)
        return;
    aux_lines_destroy(binary->lines);
    aux_symbols_destroy(binary->symbols);
    aux_located_deinit(&binary->names);
    aux_located_deinit(&binary->module);
    aux_located_deinit(&binary->file);
    pthread_mutex_destroy(&binary->lock);
    free(binary);
}

const struct aux_wanted_file *aux_binary_wanted(const struct aux_binary *binary)
{
    return &binary->wanted;
}

const char *aux_binary_path(const struct aux_binary *binary)
{
    return binary->wanted.path;
}

const struct aux_build_id *aux_binary_build_id(const struct aux_binary *binary)
{
    return &binary->wanted.build_id;
}

const char *aux_binary_name(const struct aux_binary *binary)
{
    return binary->wanted.name;
}

bool aux_binary_is_anonymous(const struct aux_binary *binary)
{
    return binary->wanted.kind == AUX_KIND_ANONYMOUS;
}

/* Takes a step until it has once succeeded. */
static bool once(struct aux_binary *binary, _Atomic bool *done, bool (*step)(struct aux_binary *))
{
    if (!*done) {
        pthread_mutex_lock(&binary->lock);
        if (!*done)
            *done = step(binary);
        pthread_mutex_unlock(&binary->lock);
    }
    return *done;
}

static bool locate(struct aux_binary *binary)
{
    const struct aux_wanted_file *wanted = &binary->wanted;
    const bool located = aux_kind_is_kernel(wanted->kind)
                             ? aux_locate_in_kernel(wanted, &binary->file, &binary->module)
                             : aux_locate(wanted, NULL, &binary->file);
    if (!aux_allocated(wanted->shortage, located)) {
        aux_located_deinit(&binary->file);
        aux_located_deinit(&binary->module);
    }
    return located;
}

const struct aux_binary_file *aux_binary_file(struct aux_binary *binary)
{
    return once(binary, &binary->located, locate) ? &binary->file : NULL;
}

bool aux_binary_has_shrunk(const struct aux_binary *binary)
{
    return aux_has_lost_pages(binary->file.bytes) || aux_has_lost_pages(binary->module.bytes) ||
           aux_has_lost_pages(binary->names.bytes);
}

/* A packed binary has the same names on every machine, whatever debug files that one has. */
static struct aux_binary_file find_debug_file(const struct aux_wanted_file *wanted,
                                              const struct aux_binary_file *file,
                                              const struct aux_elf *elf)
{
    const struct aux_pack *pack = wanted->search.pack;
    const struct aux_member *packed = aux_pack_find(pack, AUX_MEMBER_DEBUG, wanted);
    if (packed)
        return (struct aux_binary_file){.bytes = packed->bytes, .borrowed = true};
    if (aux_pack_find(pack, AUX_MEMBER_CODE, wanted) && !wanted->search.symfs)
        return (struct aux_binary_file){0};
    return (struct aux_binary_file){.bytes = aux_debug_file_map(wanted, file->path, elf)};
}

static void read_elf_symbols(struct aux_binary *binary, const struct aux_binary_file *file)
{
    struct aux_elf elf, debug;
    struct aux_shortage *shortage = binary->wanted.shortage;
    if (!AUX_SUCCEEDS(shortage, aux_elf_init(&elf, file->bytes)))
        return;
    binary->names = find_debug_file(&binary->wanted, file, &elf);
    struct aux_elf_section symtab;
    if (!binary->names.bytes.size && !aux_elf_section_named(&elf, ".symtab", &symtab))
        binary->names.bytes = aux_debug_file_fetch(&elf, shortage);
    const bool separate = AUX_SUCCEEDS(shortage, aux_elf_init(&debug, binary->names.bytes));
    binary->symbols = aux_symbols_create(&elf, separate ? &debug : &elf);
    aux_symbols_watch(binary->symbols, shortage);
    if (separate)
        aux_elf_deinit(&debug);
    aux_elf_deinit(&elf);
}

static struct aux_wanted_file wanted_map(const struct aux_binary *binary)
{
    struct aux_wanted_file map = binary->wanted;
    map.path = map.map_path;
    map.build_id = (struct aux_build_id){0};
    return map;
}

static bool read_symbols(struct aux_binary *binary)
{
    const struct aux_wanted_file *wanted = &binary->wanted;
    if (wanted->kind == AUX_KIND_FILE) {
        read_elf_symbols(binary, &binary->file);
    } else if (wanted->kind == AUX_KIND_MODULE) {
        read_elf_symbols(binary, &binary->module);
        errno = 0;
        binary->module_text = aux_module_text(binary->module.bytes);
        aux_succeeded(wanted->shortage, binary->module_text.size);
    } else if (wanted->kind == AUX_KIND_JITDUMP && binary->file.bytes.size) {
        binary->symbols = aux_jitdump_symbols(binary->file.bytes, wanted->start);
        aux_symbols_watch(binary->symbols, wanted->shortage);
    } else if (wanted->map_path) {
        const struct aux_wanted_file map = wanted_map(binary);
        binary->names = aux_locate_perf_map(&map);
        binary->symbols = aux_perf_map_symbols(binary->names.bytes);
        aux_symbols_watch(binary->symbols, wanted->shortage);
    }
    return true;
}

static bool has_read_symbols(struct aux_binary *binary)
{
    return binary->symbols_read ||
           (aux_binary_file(binary) && once(binary, &binary->symbols_read, read_symbols));
}

/* kallsyms covers all of a module, where its file helps only with the .text. */
static bool find_module_symbol(struct aux_binary *binary, uint64_t address,
                               struct aux_symbol *symbol)
{
    const uint64_t start = binary->wanted.start;
    if (aux_kernel_symbol(binary->wanted.kernel, address, symbol) && symbol->file_offset >= start)
        return true;
    const struct aux_load_segment *text = &binary->module_text;
    if (!has_read_symbols(binary) || !binary->symbols || address - start >= text->size ||
        !aux_symbols_find(binary->symbols, address - start + text->file_offset, symbol))
        return false;
    symbol->file_offset += start - text->file_offset;
    return true;
}

bool aux_binary_symbol(struct aux_binary *binary, uint64_t file_offset, struct aux_symbol *symbol)
{
    const struct aux_wanted_file *wanted = &binary->wanted;
    switch (wanted->kind) {
    case AUX_KIND_KERNEL:
        return aux_kernel_symbol(wanted->kernel, file_offset, symbol);
    case AUX_KIND_MODULE:
        return find_module_symbol(binary, file_offset, symbol);
    case AUX_KIND_BPF:
    case AUX_KIND_TRAMPOLINE:
        *symbol = (struct aux_symbol){wanted->path, wanted->start, wanted->size};
        return true;
    default:
        return has_read_symbols(binary) && binary->symbols &&
               aux_symbols_find(binary->symbols, file_offset, symbol);
    }
}

bool aux_binary_is_stripped(struct aux_binary *binary)
{
    return binary->wanted.kind == AUX_KIND_FILE && has_read_symbols(binary) && binary->symbols &&
           !aux_symbols_have_symtab(binary->symbols);
}

bool aux_binary_is_thumb(struct aux_binary *binary, uint64_t file_offset)
{
    return has_read_symbols(binary) && binary->symbols &&
           aux_symbols_is_thumb(binary->symbols, file_offset);
}

static bool read_lines(struct aux_binary *binary)
{
    struct aux_shortage *shortage = binary->wanted.shortage;
    binary->lines = aux_lines_create(binary->file.bytes, binary->names.bytes, shortage);
    struct aux_elf elf;
    if (binary->lines || binary->names.bytes.size ||
        !AUX_SUCCEEDS(shortage, aux_elf_init(&elf, binary->file.bytes)))
        return true;
    binary->names.bytes = aux_debug_file_fetch(&elf, shortage);
    aux_elf_deinit(&elf);
    binary->lines = aux_lines_create(binary->file.bytes, binary->names.bytes, shortage);
    return true;
}

static bool has_lines(struct aux_binary *binary)
{
    return binary->wanted.kind == AUX_KIND_FILE && has_read_symbols(binary) &&
           once(binary, &binary->lines_read, read_lines) && binary->lines;
}

bool aux_binary_source_line(struct aux_binary *binary, uint64_t file_offset, const char **file,
                            unsigned *line)
{
    if (binary->wanted.kind == AUX_KIND_KERNEL)
        return aux_kernel_source_line(binary->wanted.kernel, file_offset, file, line);
    return has_lines(binary) && aux_lines_find(binary->lines, file_offset, file, line);
}

size_t aux_binary_source_frames(struct aux_binary *binary, uint64_t file_offset,
                                struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES])
{
    if (binary->wanted.kind == AUX_KIND_KERNEL)
        return aux_kernel_source_frames(binary->wanted.kernel, file_offset, frames);
    return has_lines(binary) ? aux_lines_find_frames(binary->lines, file_offset, frames) : 0;
}

size_t aux_binary_inlined_frames(struct aux_binary *binary, uint64_t file_offset,
                                 struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES],
                                 uint64_t *size)
{
    *size = 1;
    return has_lines(binary) ? aux_lines_name_frames(binary->lines, file_offset, frames, size)
                             : aux_binary_source_frames(binary, file_offset, frames);
}

const char *aux_binary_source_folder(struct aux_binary *binary, uint64_t file_offset)
{
    return has_lines(binary) ? aux_lines_folder(binary->lines, file_offset) : NULL;
}

struct aux_error *aux_binary_outline(struct aux_binary *binary, struct aux_outline *outline)
{
    if (!has_lines(binary))
        return NULL;
    struct aux_load_segments code = {0};
    struct aux_error *error = aux_binary_segments(binary, &code);
    if (!error && !aux_lines_outline(binary->lines, &code, outline))
        error = aux_error_memory();
    free(code.items);
    return error;
}

/* Passes on the symbols that lie in a part of a kernel, moved by `slide` to their addresses. */
struct kernel_part {
    uint64_t start, size, slide;
    aux_code_symbol_visitor *visit;
    void *self;
};

static bool visit_in_part(void *self, const struct aux_code_symbol *symbol)
{
    const struct kernel_part *part = self;
    struct aux_code_symbol moved = *symbol;
    moved.file_offset += part->slide;
    return (part->size && moved.file_offset - part->start >= part->size) ||
           part->visit(part->self, &moved);
}

bool aux_binary_visit_code_symbols(struct aux_binary *binary, aux_code_symbol_visitor *visit,
                                   void *self)
{
    const struct aux_wanted_file *wanted = &binary->wanted;
    if (!aux_kind_is_kernel(wanted->kind))
        return has_read_symbols(binary) &&
               (!binary->symbols || aux_symbols_visit_code(binary->symbols, visit, self));
    if (wanted->kind != AUX_KIND_KERNEL && wanted->kind != AUX_KIND_MODULE)
        return visit(self,
                     &(struct aux_code_symbol){wanted->path, wanted->start, AUX_CODE_FUNCTION});

    struct kernel_part part = {wanted->start, wanted->size, 0, visit, self};
    if (!aux_kernel_visit_code_symbols(wanted->kernel, visit_in_part, &part) ||
        !has_read_symbols(binary))
        return false;
    part.slide = wanted->start - binary->module_text.file_offset;
    return !binary->symbols || aux_symbols_visit_code(binary->symbols, visit_in_part, &part);
}

bool aux_binary_list_files(struct aux_binary *binary, struct aux_members *members)
{
    if (!has_read_symbols(binary))
        return false;
    const struct aux_wanted_file *wanted = &binary->wanted;
    if (wanted->map_path) {
        const struct aux_wanted_file map = wanted_map(binary);
        return aux_members_add(members, AUX_MEMBER_PERF_MAP, &map, binary->names.bytes);
    }
    const struct aux_binary_file *file =
        aux_kind_is_kernel(wanted->kind) ? &binary->module : &binary->file;
    return aux_members_add(members, AUX_MEMBER_CODE, wanted, file->bytes) &&
           aux_members_add(members, AUX_MEMBER_DEBUG, wanted, binary->names.bytes);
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
