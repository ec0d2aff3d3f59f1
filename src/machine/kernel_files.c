#include "machine/kernel_files.h"

#include "base/file.h"
#include "machine/elf.h"
#include "machine/locate.h"
#include "machine/symbol_text.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

static const char notes_path[] = "/sys/kernel/notes";

/* The kernel's files have these names in a pack, and vmlinux has it in messages. */
static struct aux_wanted_file wanted_as(const struct aux_kernel_facts *facts, const char *name)
{
    return (struct aux_wanted_file){.path = name,
                                    .build_id = facts->build_id,
                                    .owner = facts->owner,
                                    .search = facts->search,
                                    .shortage = facts->shortage};
}

static struct aux_binary_file text_file(const struct aux_kernel_facts *facts, const char *path)
{
    struct aux_binary_file file = {0};
    /* A file in /sys has a size, but not that of its contents. */
    const bool is_mappable = path && aux_is_stored_file(path) && strcmp(path, notes_path) != 0;
    if (path)
        aux_dismiss(facts->shortage,
                    (is_mappable ? aux_file_map : aux_file_read)(path, &file.bytes));
    return file;
}

static uint64_t slide_between(uint64_t running, uint64_t listed)
{
    return running && listed ? running - listed : 0;
}

/* A kcore counts only with the kallsyms beside it, which shows whether it is of the same boot. */
static bool try_kallsyms(struct aux_kernel_files *files, const struct aux_kernel_facts *facts,
                         const char *path, bool same_boot_only)
{
    struct aux_binary_file text = text_file(facts, path);
    const uint64_t listed =
        facts->reference ? aux_kallsyms_address(text.bytes, facts->reference) : 0;
    if (!text.bytes.size || (same_boot_only && (!listed || listed != facts->reference_address))) {
        aux_located_deinit(&text);
        return false;
    }
    aux_located_deinit(&files->kallsyms);
    files->kallsyms = text;
    files->kallsyms_slide = slide_between(facts->reference_address, listed);

    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char kcore[PATH_MAX];
    if (strcmp(name, "kallsyms") != 0 ||
        snprintf(kcore, sizeof kcore, "%.*skcore", (int)(name - path), path) >= PATH_MAX)
        return true;
    if (AUX_SUCCEEDS(facts->shortage, aux_kcore_open(&files->kcore, kcore)) &&
        files->kallsyms_slide) {
        aux_kcore_deinit(&files->kcore);
        files->kcore = (struct aux_kcore){0};
        files->stale_kcore = true;
    }
    return true;
}

static struct aux_build_id running_build_id(const struct aux_kernel_facts *facts)
{
    struct aux_binary_file notes = text_file(facts, notes_path);
    const struct aux_build_id id = aux_notes_build_id(notes.bytes, 4, false);
    aux_located_deinit(&notes);
    return id;
}

/*
 * A recording in pipe form has no build ids. Its KASLR offset then has to do, along with its
 * release and architecture, by which the search is foreign or not.
 */
static bool try_running(struct aux_kernel_files *files, const struct aux_kernel_facts *facts,
                        bool same_boot_only)
{
    if (facts->owner != AUX_HOST)
        return false;
    if (aux_build_id_is_known(&facts->build_id)) {
        const struct aux_build_id id = running_build_id(facts);
        return aux_build_id_equal(&id, &facts->build_id) &&
               try_kallsyms(files, facts, "/proc/kallsyms", same_boot_only);
    }
    return !facts->search.foreign && !facts->search.symfs &&
           try_kallsyms(files, facts, "/proc/kallsyms", true);
}

/* `perf buildid-cache --kcore` makes a folder for each copy, named after its date. */
static bool try_cached_kcore(struct aux_kernel_files *files, const struct aux_kernel_facts *facts,
                             const char *id)
{
    char folder[PATH_MAX], path[PATH_MAX];
    struct dirent **copies;
    if (snprintf(folder, sizeof folder, "%s/[kernel.kcore]/%s", facts->search.buildid_dir, id) >=
        PATH_MAX)
        return false;
    int count = scandir(folder, &copies, NULL, alphasort);
    if (!aux_succeeded(facts->shortage, count >= 0))
        return false;
    while (count--) {
        if (!files->kcore.path && copies[count]->d_name[0] != '.' &&
            snprintf(path, sizeof path, "%s/%s/kallsyms", folder, copies[count]->d_name) <
                PATH_MAX &&
            aux_is_stored_file(path))
            try_kallsyms(files, facts, path, true);
        free(copies[count]);
    }
    free(copies);
    return files->kcore.path;
}

static bool try_cached_kallsyms(struct aux_kernel_files *files,
                                const struct aux_kernel_facts *facts, const char *id)
{
    static const char *const endings[] = {"/kallsyms", ""}; /* The second is the older layout. */
    char path[PATH_MAX];
    for (size_t i = 0; i < AUX_COUNT(endings); i++)
        if (snprintf(path, sizeof path, "%s/[kernel.kallsyms]/%s%s", facts->search.buildid_dir, id,
                     endings[i]) < PATH_MAX &&
            aux_is_stored_file(path) && try_kallsyms(files, facts, path, false))
            return true;
    return false;
}

static void find_kallsyms(struct aux_kernel_files *files, const struct aux_kernel_facts *facts)
{
    char id[AUX_BUILD_ID_TEXT];
    aux_build_id_format(&facts->build_id, id);
    const bool cached = facts->build_id.size && facts->search.buildid_dir;
    try_running(files, facts, true);
    if (files->kcore.path || (cached && try_cached_kcore(files, facts, id)) ||
        files->kallsyms.bytes.size || (cached && try_cached_kallsyms(files, facts, id)))
        return;
    try_running(files, facts, false);
}

static uint64_t vmlinux_address(const struct aux_kernel_files *files, const char *wanted)
{
    struct aux_elf elf;
    if (!AUX_SUCCEEDS(files->shortage, aux_elf_init(&elf, files->vmlinux.bytes)))
        return 0;
    uint64_t address = 0;
    struct aux_elf_section section;
    if (aux_elf_section_named(&elf, ".symtab", &section)) {
        const struct aux_elf_symtab symtab = aux_elf_symtab(&elf, &section);
        GElf_Sym symbol;
        const char *name;
        for (size_t i = 1; !address && (name = aux_elf_symbol(&symtab, i, &symbol)); i++)
            if (strcmp(name, wanted) == 0)
                address = symbol.st_value;
    }
    aux_elf_deinit(&elf);
    return address;
}

/* Only a build id can vouch for a vmlinux that the user did not name. */
static bool locate_vmlinux(struct aux_kernel_files *files, const struct aux_kernel_facts *facts)
{
    static const char *const usual[][2] = {
        {"/boot/vmlinux-", ""},
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/lib/modules/", "/build/vmlinux"},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/usr/lib/debug/boot/vmlinux-", ".debug"},
    };
    struct aux_wanted_file wanted = wanted_as(facts, "vmlinux");
    if (facts->search.kernel.vmlinux) {
        wanted.path = facts->search.kernel.vmlinux;
        wanted.search = (struct aux_search_path){0};
        return aux_locate(&wanted, NULL, &files->vmlinux);
    }
    if (!aux_build_id_is_known(&facts->build_id) &&
        !aux_pack_find(facts->search.pack, AUX_MEMBER_CODE, &wanted))
        return true;
    char paths[AUX_COUNT(usual)][NAME_MAX];
    const char *others[AUX_COUNT(usual) + 2] = {"/boot/vmlinux"};
    for (size_t i = 0; facts->release && i < AUX_COUNT(usual); i++) {
        snprintf(paths[i], sizeof paths[i], "%s%s%s", usual[i][0], facts->release, usual[i][1]);
        others[i + 1] = paths[i];
    }
    return aux_locate(&wanted, others, &files->vmlinux);
}

static bool find_vmlinux(struct aux_kernel_files *files, const struct aux_kernel_facts *facts)
{
    struct aux_elf elf;
    if (!locate_vmlinux(files, facts))
        return false;
    if (!AUX_SUCCEEDS(files->shortage, aux_elf_init(&elf, files->vmlinux.bytes)))
        return true;
    const bool listed = aux_elf_segments(&elf, PF_X, &files->vmlinux_segments);
    aux_elf_deinit(&elf);
    /* With no record of where the kernel was, its kallsyms can tell. */
    const char *reference = facts->reference ? facts->reference : "_text";
    files->vmlinux_slide =
        slide_between(facts->reference ? facts->reference_address
                                       : aux_kallsyms_address(files->kallsyms.bytes, reference),
                      vmlinux_address(files, reference));
    return listed;
}

static bool unpack(struct aux_kernel_files *files, const struct aux_kernel_facts *facts)
{
    AUX_EACH (member, &facts->search.pack->members) {
        if (member->owner != facts->owner)
            continue;
        const struct aux_binary_file text = {.bytes = member->bytes, .borrowed = true};
        if (member->role == AUX_MEMBER_KALLSYMS)
            files->kallsyms = text;
        else if (member->role == AUX_MEMBER_MODULES)
            files->modules = text;
        if (member->role != AUX_MEMBER_KCORE && member->role != AUX_MEMBER_KCORE_PART)
            continue;
        files->named_kcore = member->role == AUX_MEMBER_KCORE;
        const struct aux_kernel_memory part = {member->address, member->bytes, true};
        if (!AUX_PUSH(&files->kcore.parts, part))
            return false;
    }
    if (facts->reference)
        files->kallsyms_slide =
            slide_between(facts->reference_address,
                          aux_kallsyms_address(files->kallsyms.bytes, facts->reference));
    return true;
}

bool aux_kernel_files_find(struct aux_kernel_files *files, const struct aux_kernel_facts *facts)
{
    const struct aux_kernel_paths *named = &facts->search.kernel;
    files->shortage = facts->shortage;
    if (named->kallsyms) {
        try_kallsyms(files, facts, named->kallsyms, false);
        files->named_kcore = files->kcore.path;
    } else if (!named->vmlinux) {
        if (facts->search.pack && !unpack(files, facts))
            return false;
        if (!files->kallsyms.bytes.size)
            find_kallsyms(files, facts);
    }
    if (named->modules)
        files->modules = text_file(facts, named->modules);
    const bool has_memory = files->kcore.path || files->kcore.parts.count;
    return (has_memory && !named->vmlinux && !facts->search.pack) || find_vmlinux(files, facts);
}

void aux_kernel_files_deinit(struct aux_kernel_files *files)
{
    aux_located_deinit(&files->kallsyms);
    aux_located_deinit(&files->modules);
    aux_located_deinit(&files->vmlinux);
    free(files->vmlinux_segments.items);
    aux_kcore_deinit(&files->kcore);
}

uint64_t aux_kernel_files_address(const struct aux_kernel_files *files, const char *name)
{
    const uint64_t listed = aux_kallsyms_address(files->kallsyms.bytes, name);
    if (listed)
        return listed + files->kallsyms_slide;
    const uint64_t linked = vmlinux_address(files, name);
    return linked ? linked + files->vmlinux_slide : 0;
}

bool aux_kernel_files_list(const struct aux_kernel_files *files,
                           const struct aux_kernel_facts *facts, struct aux_members *members)
{
    const enum aux_member_role role = files->named_kcore ? AUX_MEMBER_KCORE : AUX_MEMBER_KCORE_PART;
    AUX_EACH (part, &files->kcore.parts)
        if (!AUX_PUSH(members, (struct aux_member){role, facts->owner, "kcore", facts->build_id,
                                                   part->address, part->bytes}))
            return false;
    const struct aux_wanted_file kallsyms = wanted_as(facts, "kallsyms"),
                                 modules = wanted_as(facts, "modules"),
                                 vmlinux = wanted_as(facts, "vmlinux");
    return aux_members_add(members, AUX_MEMBER_KALLSYMS, &kallsyms, files->kallsyms.bytes) &&
           aux_members_add(members, AUX_MEMBER_MODULES, &modules, files->modules.bytes) &&
           aux_members_add(members, AUX_MEMBER_CODE, &vmlinux, files->vmlinux.bytes);
}
