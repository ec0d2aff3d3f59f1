#include "machine/kernel_code.h"

#include "machine/locate.h"
#include "machine/module.h"

/*
 * A kcore is a copy of one moment, when the memory of a BPF program may have passed to
 * another. The kallsyms of that moment says who had it.
 */
static bool held_its_memory(const struct aux_wanted_file *wanted)
{
    struct aux_symbol symbol;
    if (wanted->kind != AUX_KIND_BPF)
        return true;
    return aux_kernel_symbol(wanted->kernel, wanted->start, &symbol) &&
           symbol.file_offset == wanted->start && strcmp(symbol.name, wanted->path) == 0;
}

static bool take(struct aux_binary_file *file, struct aux_kernel_memory memory, bool borrowed,
                 const char *path)
{
    *file = (struct aux_binary_file){AUX_BINARY_FOUND, memory.bytes, strdup(path),
                                     .origin = memory.address, .borrowed = borrowed};
    return file->path;
}

static bool explain(const struct aux_wanted_file *wanted, const struct aux_kernel_files *files,
                    const struct aux_binary_file *image, struct aux_binary_file *file)
{
    const bool named = wanted->kind == AUX_KIND_KERNEL && wanted->search.kernel.vmlinux;
    const bool mismatched = image->status == AUX_BINARY_MISMATCHED;
    struct aux_text text = {0};
    if (image->problem && (named || mismatched)) {
        aux_text_add(&text, image->problem);
    } else if (files->kcore.past_limit) {
        aux_text_printf(&text,
                        "cannot read the code of %s: the recording maps more than the limit of %d "
                        "GiB of a kcore",
                        wanted->name, AUX_MOST_KCORE_GIB);
    } else {
        aux_text_printf(&text, "cannot read the code of %s: ", wanted->name);
        aux_text_add(&text, files->stale_kcore ? "the kcore is of another boot of the kernel"
                            : files->kcore.path || files->kcore.parts.count
                                ? "the kernel's kcore does not hold it"
                                : "no kcore of the kernel was found");
        aux_text_add(&text, wanted->owner == AUX_HOST
                                ? "; record with --kcore, or user space only with -e intel_pt//u"
                                : "; give --guestkallsyms FILE, with a kcore beside it");
        if (wanted->kind == AUX_KIND_KERNEL)
            aux_text_printf(&text, ", or give --%svmlinux FILE",
                            wanted->owner == AUX_HOST ? "" : "guest");
    }
    aux_text_string(&text);
    *file = (struct aux_binary_file){mismatched ? AUX_BINARY_MISMATCHED : AUX_BINARY_KERNEL,
                                     .problem = text.items};
    return !text.failed;
}

static bool locate_module(const struct aux_wanted_file *wanted,
                          const struct aux_kernel_files *files, struct aux_binary_file *file,
                          struct aux_binary_file *module)
{
    if (wanted->path[0] == '/' && !aux_locate(wanted, NULL, module))
        return false;
    errno = 0;
    const struct aux_bytes code = aux_module_link(module->bytes, wanted->start, wanted->kernel);
    if (!code.size && errno == ENOMEM)
        return false;
    if (!code.size)
        return explain(wanted, files, module, file);
    return take(file, (struct aux_kernel_memory){wanted->start, code, false}, false, module->path);
}

bool aux_locate_in_kernel(const struct aux_wanted_file *wanted, struct aux_binary_file *file,
                          struct aux_binary_file *module)
{
    const struct aux_kernel_files *files = aux_kernel_files(wanted->kernel);
    if (!files)
        return false;
    struct aux_kernel_memory memory = {0};
    if (held_its_memory(wanted))
        memory = aux_kernel_read(wanted->kernel, wanted->start, wanted->size);
    if (memory.bytes.size)
        return take(file, memory, true, files->kcore.path ? files->kcore.path : "kcore");

    if (wanted->kind == AUX_KIND_MODULE)
        return locate_module(wanted, files, file, module);
    if (wanted->kind == AUX_KIND_KERNEL)
        memory = aux_kernel_read_image(wanted->kernel, wanted->start);
    else if (wanted->kind == AUX_KIND_TRAMPOLINE)
        memory = (struct aux_kernel_memory){wanted->start,
                                            aux_kernel_blank(wanted->kernel, wanted->size), true};
    if (memory.bytes.size)
        return take(file, memory, true,
                    wanted->kind == AUX_KIND_KERNEL ? files->vmlinux.path : wanted->path);
    return explain(wanted, files, wanted->kind == AUX_KIND_KERNEL ? &files->vmlinux : module, file);
}
