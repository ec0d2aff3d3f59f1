#include "export/subject.h"

#include "base/file.h"
#include "export/words.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    MAX_LISTED = 8
};

/* An ELF file that ran. */
struct candidate {
    uint32_t index;
    const struct aux_binary_id *id;
    struct aux_binary *binary;
    uint64_t instructions;
    bool is_program, is_chosen;
};

struct candidates {
    struct candidate *items;
    size_t count, capacity;
};

/* The C library has an interpreter too, but only a library has a name of its own. */
static bool is_program(const struct aux_elf *elf)
{
    struct aux_elf_section section;
    bool runs = elf->header.e_type == ET_EXEC || aux_elf_section_named(elf, ".interp", &section);
    Elf_Data *data =
        aux_elf_section_named(elf, ".dynamic", &section) ? elf_getdata(section.handle, NULL) : NULL;
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
            return true;
        runs &= entry.d_tag != DT_SONAME;
    }
    return runs;
}

static int by_instructions(const void *a, const void *b)
{
    const struct candidate *first = a;
    const struct candidate *second = b;
    return first->instructions != second->instructions
               ? AUX_COMPARE(second->instructions, first->instructions)
               : AUX_COMPARE(first->index, second->index);
}

/* A file that is no longer there stays in, so that choosing it tells why. */
static struct aux_error *list(const struct aux_edge_binaries *binaries,
                              struct candidates *candidates)
{
    const struct aux_edges *edges = binaries->edges;
    AUX_EACH (counts, &edges->binaries) {
        if (counts->id.kind != AUX_KIND_FILE || !counts->instructions.count)
            continue;
        const uint32_t index = (uint32_t)(counts - edges->binaries.items);
        struct candidate candidate = {.index = index,
                                      .id = &counts->id,
                                      .binary = aux_edge_binary(binaries, index),
                                      .instructions = aux_edges_instructions(counts)};
        const struct aux_binary_file *file =
            candidate.binary ? aux_binary_file(candidate.binary) : NULL;
        AUX_TRY_ALLOC(file);
        struct aux_elf elf;
        errno = 0;
        if (aux_elf_init(&elf, file->bytes)) {
            candidate.is_program = is_program(&elf);
            aux_elf_deinit(&elf);
        } else if (file->status == AUX_BINARY_FOUND) {
            AUX_TRY_ALLOC(errno != ENOMEM);
            continue;
        }
        AUX_TRY_ALLOC(AUX_PUSH(candidates, candidate));
    }
    AUX_SORT(candidates, by_instructions);
    return NULL;
}

/* Empty unless `path` is an ELF file that has one. */
static struct aux_build_id build_id_at(const char *path, struct aux_shortage *shortage)
{
    struct aux_build_id id = {0};
    struct aux_bytes bytes = {0};
    aux_dismiss(shortage, aux_file_map(path, &bytes));
    struct aux_elf elf;
    if (AUX_SUCCEEDS(shortage, aux_elf_init(&elf, bytes))) {
        id = aux_elf_build_id(&elf);
        aux_elf_deinit(&elf);
    }
    aux_file_unmap(bytes);
    return id;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return b && !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* The ways to name a file, of which the first that fits any counts. */
enum match {
    BY_BUILD_ID_TEXT,
    BY_PATH,
    BY_NAME,
    BY_FILE,
    BY_CONTENTS,
    BY_VERSIONED_NAME, /* As libz.so.1 for libz.so.1.2.13. */
    MATCH_COUNT,
};

static bool matches(const struct candidate *candidate, enum match match, const char *name,
                    const struct aux_build_id *named_id)
{
    const struct aux_binary_id *id = candidate->id;
    const char *own = basename(id->path);
    char text[AUX_BUILD_ID_TEXT];
    switch (match) {
    case BY_BUILD_ID_TEXT:
        return strcmp(aux_build_id_format(&id->build_id, text), name) == 0;
    case BY_PATH:
        return strcmp(id->path, name) == 0;
    case BY_NAME:
        return strcmp(own, name) == 0;
    case BY_FILE:
        return is_same_file(name, aux_binary_file(candidate->binary)->path);
    case BY_CONTENTS:
        return named_id->size && aux_build_id_equal(&id->build_id, named_id);
    default:
        return strstr(name, ".so") && strncmp(own, name, strlen(name)) == 0 &&
               own[strlen(name)] == '.';
    }
}

/* Each of these two says how many it has chosen. */

static size_t choose_named(struct candidates *candidates, const char *name,
                           const struct aux_build_id *named_id)
{
    size_t chosen = 0;
    for (enum match match = 0; match < MATCH_COUNT && !chosen; match++)
        AUX_EACH (candidate, candidates)
            chosen += candidate->is_chosen = matches(candidate, match, name, named_id);
    return chosen;
}

static size_t choose_programs(struct candidates *candidates)
{
    size_t chosen = 0;
    AUX_EACH (candidate, candidates)
        chosen += candidate->is_chosen = candidate->is_program || candidates->count == 1;
    return chosen;
}

static bool shares_path(const struct candidates *candidates, const struct candidate *one)
{
    AUX_EACH (other, candidates)
        if (other != one && strcmp(other->id->path, one->id->path) == 0)
            return true;
    return false;
}

/* Lists those that are chosen or, if none is, all. */
static void describe(struct aux_text *text, const struct candidates *candidates, size_t chosen)
{
    size_t listed = 0;
    AUX_EACH (candidate, candidates) {
        if ((chosen && !candidate->is_chosen) || listed++ >= MAX_LISTED)
            continue;
        aux_text_printf(text, "%s%s (", listed > 1 ? ", " : "", candidate->id->path);
        char id[AUX_BUILD_ID_TEXT];
        if (shares_path(candidates, candidate))
            aux_text_printf(text, "build id %s, ",
                            aux_build_id_format(&candidate->id->build_id, id));
        aux_text_count(text, candidate->instructions, 0);
        aux_text_printf(text, " instruction%s)", aux_plural(candidate->instructions));
    }
    if (listed > MAX_LISTED)
        aux_text_printf(text, " and %zu more, which `auxtrace info` lists", listed - MAX_LISTED);
}

static struct aux_error *refuse(const struct candidates *candidates, size_t chosen,
                                const char *name, const struct aux_build_id *named_id)
{
    struct aux_text text = {0};
    char id[AUX_BUILD_ID_TEXT];
    if (!name)
        aux_text_add(&text, "this format describes one binary, and several ran");
    else if (chosen)
        aux_text_printf(&text, "several binaries that ran are called %s", name);
    else if (named_id->size)
        aux_text_printf(&text, "nothing ran in %s, or in another file with its build id, %s", name,
                        aux_build_id_format(named_id, id));
    else
        aux_text_printf(&text, "nothing ran in an ELF file called %s", name);
    aux_text_add(&text, "; give --binary one of ");
    describe(&text, candidates, chosen);
    return aux_error_from_text(AUX_ERROR_INPUT, &text);
}

static struct aux_error *choose(struct aux_subject *subject, struct candidates *candidates,
                                const char *name, struct aux_shortage *shortage)
{
    struct aux_text *remarks = subject->remarks;
    if (!candidates->count)
        return aux_error_create(AUX_ERROR_INPUT, "this format describes an ELF program or library, "
                                                 "and all that ran was other code");
    const struct aux_build_id named_id =
        name ? build_id_at(name, shortage) : (struct aux_build_id){0};
    const size_t chosen =
        name ? choose_named(candidates, name, &named_id) : choose_programs(candidates);
    /* The program cannot be told from a library without its file. */
    if (!name && !chosen)
        AUX_EACH (candidate, candidates)
            if (aux_binary_file(candidate->binary)->status != AUX_BINARY_FOUND)
                return aux_error_create(AUX_ERROR_INPUT, "%s",
                                        aux_binary_file(candidate->binary)->problem);
    if (chosen != 1)
        return refuse(candidates, chosen, name, &named_id);
    const struct candidate *candidate = candidates->items;
    while (!candidate->is_chosen)
        candidate++;
    subject->index = candidate->index;
    subject->counts = &subject->edges->binaries.items[candidate->index];
    subject->binary = candidate->binary;
    if (!name && candidates->count > 1) {
        aux_text_add(remarks, "this describes ");
        aux_text_escape(remarks, candidate->id->path);
        aux_text_add(remarks, "; for a library, give --binary\n");
    }
    return NULL;
}

struct aux_error *aux_subject_init(struct aux_subject *subject, const struct aux_edges *edges,
                                   struct aux_catalog *catalog, const char *name,
                                   struct aux_text *remarks)
{
    *subject = (struct aux_subject){.edges = edges, .remarks = remarks};
    struct candidates candidates = {0};
    struct aux_edge_binaries binaries;
    AUX_TRY_ALLOC(aux_edge_binaries_init(&binaries, edges, catalog));
    struct aux_error *error = list(&binaries, &candidates);
    aux_edge_binaries_deinit(&binaries);
    if (!error)
        error = choose(subject, &candidates, name, &catalog->shortage);
    free(candidates.items);
    AUX_TRY(error);
    AUX_TRY(aux_binary_segments(subject->binary, &subject->code));
    AUX_TRY_ALLOC(aux_elf_init(&subject->elf, aux_binary_file(subject->binary)->bytes));
    return NULL;
}

void aux_subject_deinit(struct aux_subject *subject)
{
    if (subject->elf.handle)
        aux_elf_deinit(&subject->elf);
    free(subject->code.items);
}

uint64_t aux_subject_address(const struct aux_subject *subject, uint64_t offset)
{
    uint64_t address = offset - subject->code.items[0].file_offset + subject->code.items[0].address;
    aux_elf_address_of(&subject->code, offset, &address);
    return address;
}
