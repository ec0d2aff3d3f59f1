#include "record/kcore.h"

#include "data/writer.h"
#include "record/lookup.h"
#include "record/system.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    PAGE = 4096
};

/* The addresses from the first function to the last: of the kernel proper, and of its modules. */
struct extents {
    uint64_t first[2], last[2];
};

typedef AUX_VEC(Elf64_Phdr) segment_list;

static struct aux_error *open_kcore(const char *proc, int *descriptor)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/kcore", proc);
    *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (*descriptor >= 0)
        return NULL;
    return aux_error_create(AUX_ERROR_UNSUPPORTED, "--kcore cannot read %s: %s", path,
                            errno == ENOENT
                                ? "this kernel lacks CONFIG_PROC_KCORE; keep its vmlinux instead"
                                : "that takes root, on a kernel that is not locked down");
}

struct aux_error *aux_kcore_check(const char *proc)
{
    int descriptor;
    AUX_TRY(open_kcore(proc, &descriptor));
    close(descriptor);
    return NULL;
}

static struct aux_error *widen(void *self, const struct aux_kernel_symbol *symbol)
{
    struct extents *extents = self;
    const size_t i = symbol->in_module;
    extents->first[i] = AUX_MIN(extents->first[i], symbol->address);
    extents->last[i] = AUX_MAX(extents->last[i], symbol->address);
    return NULL;
}

/* Lists the parts of kcore's segments that hold code. A last function is given one more page. */
static struct aux_error *find_code(int kcore, const Elf64_Ehdr *header,
                                   const struct extents *extents, segment_list *code)
{
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr whole;
        if (pread(kcore, &whole, sizeof whole, (off_t)(header->e_phoff + i * sizeof whole)) !=
            sizeof whole)
            break;
        for (size_t k = 0; whole.p_type == PT_LOAD && k < 2 && extents->last[k]; k++) {
            const uint64_t start = AUX_MAX(extents->first[k] / PAGE * PAGE, whole.p_vaddr);
            const uint64_t end =
                AUX_MIN((extents->last[k] / PAGE + 2) * PAGE, whole.p_vaddr + whole.p_filesz);
            const Elf64_Phdr part = {
                .p_type = PT_LOAD,
                .p_flags = PF_R | PF_W | PF_X,
                .p_offset = whole.p_offset + (start - whole.p_vaddr),
                .p_vaddr = start,
                .p_filesz = end - start,
                .p_memsz = end - start,
                .p_align = PAGE,
            };
            AUX_TRY_ALLOC(start >= end || AUX_PUSH(code, part));
        }
    }
    if (!code->count)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "--kcore cannot tell where the kernel's code is: run as root, with "
                                "kernel.kptr_restrict below 2");
    return NULL;
}

static struct aux_error *put_core(int kcore, Elf64_Ehdr header, const segment_list *code,
                                  struct aux_text *core)
{
    header.e_phoff = sizeof header;
    header.e_phnum = (Elf64_Half)code->count;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    aux_text_append(core, (const char *)&header, sizeof header);
    uint64_t offset = (sizeof header + code->count * sizeof *code->items + PAGE - 1) / PAGE * PAGE;
    AUX_EACH (segment, code) {
        Elf64_Phdr moved = *segment;
        moved.p_offset = offset;
        offset += moved.p_filesz;
        aux_text_append(core, (const char *)&moved, sizeof moved);
    }
    aux_put_padding(core, PAGE);
    AUX_EACH (segment, code) {
        char *room = aux_text_room(core, segment->p_filesz);
        AUX_TRY_ALLOC(room && !core->failed);
        for (uint64_t done = 0; done < segment->p_filesz;) {
            const ssize_t size = pread(kcore, room + done, segment->p_filesz - done,
                                       (off_t)(segment->p_offset + done));
            if (size <= 0)
                return aux_error_system(size ? errno : EIO, "cannot read the kernel's code");
            done += (uint64_t)size;
        }
        core->count += segment->p_filesz;
    }
    return NULL;
}

static struct aux_error *read_core(const char *proc, struct aux_text *core)
{
    struct extents extents = {.first = {UINT64_MAX, UINT64_MAX}};
    AUX_TRY(aux_kallsyms_read(proc, widen, &extents));
    int kcore;
    AUX_TRY(open_kcore(proc, &kcore));
    Elf64_Ehdr header;
    segment_list code = {0};
    struct aux_error *error =
        read(kcore, &header, sizeof header) == sizeof header &&
                header.e_ident[EI_CLASS] == ELFCLASS64
            ? find_code(kcore, &header, &extents, &code)
            : aux_error_create(AUX_ERROR_UNSUPPORTED, "--kcore needs a 64-bit kernel");
    if (!error)
        error = put_core(kcore, header, &code, core);
    free(code.items);
    close(kcore);
    return error;
}

static struct aux_error *copy_file(const char *proc, const char *folder, const char *name,
                                   struct aux_text *bytes)
{
    /* A kernel that cannot load modules has no list of them, and gets an empty one. */
    if (strcmp(name, "kcore") == 0)
        AUX_TRY(read_core(proc, bytes));
    else
        aux_read_file(bytes, "%s/%s", proc, name);
    AUX_TRY_ALLOC(!bytes->failed);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    AUX_TRY(aux_make_parents(path));
    return aux_save_file(path, aux_text_bytes(bytes));
}

struct aux_error *aux_kcore_copy(const char *proc, const char *folder)
{
    static const char *const names[] = {"kcore", "kallsyms", "modules"};
    struct aux_error *error = NULL;
    for (size_t i = 0; !error && i < AUX_COUNT(names); i++) {
        struct aux_text bytes = {0};
        error = copy_file(proc, folder, names[i], &bytes);
        aux_text_deinit(&bytes);
    }
    return error;
}
