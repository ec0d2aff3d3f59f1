#include "machine/locate.h"

#include "base/file.h"
#include "base/text.h"
#include "machine/debuginfod.h"
#include "machine/elf.h"
#include "machine/jitdump.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

struct search {
    const struct aux_wanted_file *wanted;
    const char *const *other_paths;
    enum aux_member_role role;
    bool has_id;
    char id[AUX_BUILD_ID_TEXT];

    struct aux_binary_file file; /* The best outcome so far. */
    struct aux_error *cause;     /* Why a file that exists was of no use. */
    bool absent_from_symfs, out_of_memory;
};

/* It ends with its section headers. */
struct aux_bytes aux_own_vdso(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number. */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return (struct aux_bytes){0};
    return (struct aux_bytes){(const uint8_t *)header,
                              header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
}

/* Keeps the first cause, except that another build says more than an unreadable file does. */
static void reject(struct search *search, enum aux_binary_status status, struct aux_error *cause)
{
    search->out_of_memory |= cause->code == AUX_ERROR_MEMORY;
    if (search->cause && (status == AUX_BINARY_MISSING || status == search->file.status)) {
        aux_error_destroy(cause);
        return;
    }
    aux_error_destroy(search->cause);
    search->cause = cause;
    search->file.status = status;
}

/* Reads the build id. Returns what keeps the file from serving as code, or NULL. */
static const char *inspect(struct search *search, struct aux_bytes bytes, struct aux_build_id *id)
{
    static const char damaged[] = "is a truncated or damaged ELF file";
    _Static_assert(AUX_MOST_PROGRAM_HEADERS == 4096, "a message gives it");
    if (!aux_elf_has_magic(bytes))
        return bytes.size ? NULL : "is empty";
    struct aux_elf elf;
    errno = 0;
    if (!aux_elf_init(&elf, bytes)) {
        search->out_of_memory |= errno == ENOMEM;
        return damaged;
    }
    *id = aux_elf_build_id(&elf);
    const char *defect = aux_elf_is_whole(&elf) ? NULL : damaged;
    if (aux_elf_has_too_many_headers(&elf))
        defect = "is past the limit of 4096 program headers";
    struct aux_elf_section text;
    if (aux_elf_section_named(&elf, ".text", &text) && text.header.sh_type == SHT_NOBITS)
        defect = "holds debug information but no code";
    aux_elf_deinit(&elf);
    return defect;
}

static bool is_usable(struct search *search, const char *name, struct aux_bytes bytes)
{
    struct aux_build_id id = {0};
    const char *defect = inspect(search, bytes, &id);
    if (search->wanted->kind == AUX_KIND_JITDUMP &&
        !aux_jitdump_header(bytes, &(struct aux_jitdump_header){0}))
        defect = "does not start as a jitdump does";
    if (defect) {
        reject(search, AUX_BINARY_MISSING,
               aux_error_create(AUX_ERROR_INPUT, "%s %s", name, defect));
        return false;
    }
    if (!search->has_id || aux_build_id_equal(&id, &search->wanted->build_id))
        return true;
    char text[AUX_BUILD_ID_TEXT];
    reject(search, AUX_BINARY_MISMATCHED,
           aux_error_create(AUX_ERROR_INPUT, "%s is another build (%s)", name,
                            id.size ? aux_build_id_format(&id, text) : "with no build id"));
    return false;
}

static bool take(struct search *search, const char *path, struct aux_bytes bytes, bool borrowed)
{
    search->file = (struct aux_binary_file){AUX_BINARY_FOUND, bytes, .path = strdup(path),
                                            .borrowed = borrowed};
    search->out_of_memory |= !search->file.path;
    return true;
}

/* Like every try_ function, returns true if it found the file. */
static bool try_file(struct search *search, const char *path, bool may_be_folder)
{
    struct aux_bytes bytes;
    struct aux_error *error = aux_file_map(path, &bytes);
    if (error) {
        if (error->errnum == ENOENT || error->errnum == ENOTDIR ||
            (may_be_folder && error->code == AUX_ERROR_INPUT))
            aux_error_destroy(error);
        else
            reject(search, AUX_BINARY_MISSING, error);
        return false;
    }
    if (is_usable(search, path, bytes))
        return take(search, path, bytes, false);
    aux_file_unmap(bytes);
    return false;
}

static bool try_joined(struct search *search, const char *root, const char *name)
{
    if (*root && aux_path_climbs(name)) {
        reject(search, AUX_BINARY_MISSING,
               aux_error_create(AUX_ERROR_INPUT, "its path leads out of %s", root));
        return false;
    }
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s%s%.*s", root, *root && *name != '/' ? "/" : "",
                    aux_live_path_length(name), name) < PATH_MAX &&
           try_file(search, path, false);
}

static bool try_under(struct search *search, const char *root)
{
    if (try_joined(search, root, search->wanted->path))
        return true;
    for (const char *const *other = search->other_paths; other && *other; other++)
        if (try_joined(search, root, *other))
            return true;
    return false;
}

/* What a JIT writes is often moved along with the recording. */
static bool try_beside_input(struct search *search)
{
    const struct aux_wanted_file *wanted = search->wanted;
    const char *name = strrchr(wanted->path, '/');
    const bool of_jit = wanted->kind == AUX_KIND_JITDUMP || wanted->kind == AUX_KIND_ANONYMOUS ||
                        aux_path_is_jitted(wanted->path);
    return of_jit && name && wanted->search.input_folder &&
           try_joined(search, wanted->search.input_folder, name);
}

static bool try_pack(struct search *search)
{
    const struct aux_member *member =
        aux_pack_find(search->wanted->search.pack, search->role, search->wanted);
    return member && is_usable(search, "the pack's copy", member->bytes) &&
           take(search, member->path, member->bytes, true);
}

static bool try_contents(struct search *search)
{
    const struct aux_wanted_file *wanted = search->wanted;
    return wanted->contents.size && take(search, wanted->path, wanted->contents, true);
}

static bool try_debuginfod(struct search *search)
{
    char *path = search->has_id
                     ? aux_debuginfod_fetch(AUX_FETCH_EXECUTABLE, &search->wanted->build_id)
                     : NULL;
    const bool found = path && try_file(search, path, false);
    free(path);
    return found;
}

/* An entry of perf's cache is a folder, or in its older layout the file itself. */
static bool try_cache(struct search *search, const char *root, const char *folder)
{
    if (!root || !search->has_id)
        return false;
    char entry[PATH_MAX], path[PATH_MAX];
    return snprintf(entry, sizeof entry, "%s%s/.build-id/%.2s/%s", root, folder, search->id,
                    search->id + 2) < PATH_MAX &&
           snprintf(path, sizeof path, "%s/%s", entry,
                    aux_path_is_vdso(search->wanted->path) ? "vdso" : "elf") < PATH_MAX &&
           (try_file(search, path, false) || try_file(search, entry, true));
}

static bool try_own_vdso(struct search *search)
{
    const struct aux_bytes vdso = aux_own_vdso();
    return strcmp(search->wanted->path, "[vdso]") == 0 && vdso.size &&
           is_usable(search, "this kernel's vdso", vdso) && take(search, "[vdso]", vdso, true);
}

static bool try_everywhere(struct search *search)
{
    const struct aux_search_path *places = &search->wanted->search;
    if (try_pack(search) || (places->symfs && try_under(search, places->symfs)))
        return true;
    search->absent_from_symfs = places->symfs && !search->cause;

    /* Outside a given root, only a build id can vouch for a file. */
    const bool trusted = search->has_id || (!places->foreign && !places->symfs);
    const bool on_host = trusted && !aux_path_is_vdso(search->wanted->path);
    return (on_host && try_under(search, "")) || try_beside_input(search) ||
           try_cache(search, places->buildid_dir, "") ||
           try_cache(search, places->symfs, "/.debug") || (trusted && try_own_vdso(search)) ||
           try_debuginfod(search);
}

static void explain_failure(const struct search *search, struct aux_text *text)
{
    const struct aux_wanted_file *wanted = search->wanted;
    aux_text_printf(text, "cannot read the code of %s", wanted->path);
    if (search->has_id)
        aux_text_printf(text, " (build id %s)", search->id);
    aux_text_add(text, ": ");
    if (search->absent_from_symfs)
        aux_text_printf(text, "it was not found under %s%s", wanted->search.symfs,
                        search->cause ? ", and " : "");
    if (search->cause)
        aux_text_add(text, search->cause->message);
    else if (!search->absent_from_symfs)
        aux_text_add(text, wanted->search.pack ? "it is not in the pack" : "it was not found");
    const char *excuse = search->has_id ? aux_debuginfod_excuse() : NULL;
    if (excuse)
        aux_text_printf(text, ", and %s", excuse);

    if (wanted->kind == AUX_KIND_JITDUMP) {
        aux_text_add(text, "; put it beside the recording, or under --symfs DIR");
        return;
    }
    if (wanted->owner > 0) {
        aux_text_printf(text, "; give --guestmount DIR, where DIR/%d holds the guest's files",
                        wanted->owner);
        return;
    }
    if (aux_path_is_vdso(wanted->path) && search->has_id) {
        aux_text_add(text, "; run `perf archive` on the traced machine and unpack the result in "
                           "~/.debug");
        return;
    }
    if (strcmp(wanted->path, "[vdso]") == 0) {
        aux_text_add(text, "; with no build id, only the traced kernel can give it, so run "
                           "`auxtrace pack` on that kernel, without --symfs");
        return;
    }
    aux_text_add(text, "; give --symfs DIR, where DIR holds the traced machine's files");
    if (search->has_id)
        aux_text_add(text, ", or put that build in perf's cache with `perf archive` or "
                           "`perf buildid-cache -a FILE`");
}

static void explain(struct search *search)
{
    const char *path = search->wanted->path;
    struct aux_text text = {0};
    if (search->file.status == AUX_BINARY_ANONYMOUS)
        aux_text_printf(
            &text,
            "cannot read the code of %s: it is memory that no file backs, such as a "
            "JIT's, and no jitdump holds this code; have the JIT write one, or turn the JIT off",
            *path ? path : "an unnamed mapping");
    else if (search->wanted->kind == AUX_KIND_DUMP)
        aux_text_printf(&text,
                        "cannot read the code of %s: that memory dump is missing or empty; put it "
                        "in the snapshot's folder",
                        path);
    else
        explain_failure(search, &text);
    aux_text_string(&text);
    search->file.problem = text.items;
    search->out_of_memory |= text.failed;
}

bool aux_locate(const struct aux_wanted_file *wanted, const char *const *other_paths,
                struct aux_binary_file *file)
{
    struct search search = {
        .wanted = wanted,
        .other_paths = other_paths,
        .role = AUX_MEMBER_CODE,
        .has_id = aux_build_id_is_known(&wanted->build_id),
        .file.status = AUX_BINARY_MISSING,
    };
    aux_build_id_format(&wanted->build_id, search.id);

    if (wanted->kind == AUX_KIND_DUMP)
        try_contents(&search);
    else if (aux_path_is_anonymous(wanted->path))
        search.file.status = AUX_BINARY_ANONYMOUS;
    else
        try_everywhere(&search);
    if (search.file.status != AUX_BINARY_FOUND)
        explain(&search);

    aux_error_destroy(search.cause);
    if (search.out_of_memory)
        aux_located_deinit(&search.file);
    *file = search.file;
    return !search.out_of_memory;
}

struct aux_binary_file aux_locate_perf_map(const struct aux_wanted_file *wanted)
{
    struct search search = {.wanted = wanted, .role = AUX_MEMBER_PERF_MAP};
    try_everywhere(&search);
    aux_allocated(wanted->shortage, !search.out_of_memory);
    aux_error_destroy(search.cause);
    return search.file;
}

void aux_located_deinit(struct aux_binary_file *file)
{
    if (!file->borrowed)
        aux_file_unmap(file->bytes);
    free((char *)file->path);
    free((char *)file->problem);
    *file = (struct aux_binary_file){0};
}
