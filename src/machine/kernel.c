#include "machine/kernel.h"

#include "machine/lines.h"
#include "machine/symbol_text.h"

#include <pthread.h>

enum {
    MAX_TRAMPOLINE = 1 << 20,
    NO_INSTRUCTION = 0xff, /* A run of these is invalid on x86 and on Arm. */
};

struct aux_kernel {
    struct aux_kernel_facts facts;
    pthread_mutex_t lock; /* Held to take each step, and to read the kcore. */

    _Atomic bool searched;
    bool out_of_memory;
    struct aux_kernel_files files;

    _Atomic bool symbols_read;
    struct aux_symbols *symbols; /* Of the kallsyms if there is one, or else of the vmlinux. */

    _Atomic bool switch_ip_read;
    uint64_t switch_ip;

    _Atomic bool lines_read;
    struct aux_lines *lines;

    _Atomic bool blank_made;
    uint8_t *blank;
};

struct aux_kernel *aux_kernel_create(const struct aux_kernel_facts *facts)
{
    struct aux_kernel *kernel = malloc(sizeof *kernel);
    if (kernel)
        *kernel = (struct aux_kernel){.facts = *facts, .lock = PTHREAD_MUTEX_INITIALIZER};
    return kernel;
}

void aux_kernel_destroy(struct aux_kernel *kernel)
{
    if (!kernel)
        return;
    free(kernel->blank);
    aux_lines_destroy(kernel->lines);
    aux_symbols_destroy(kernel->symbols);
    aux_kernel_files_deinit(&kernel->files);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

struct aux_kernel_facts *aux_kernel_facts(struct aux_kernel *kernel)
{
    return &kernel->facts;
}

static void once(struct aux_kernel *kernel, _Atomic bool *done, void (*step)(struct aux_kernel *))
{
    if (*done)
        return;
    pthread_mutex_lock(&kernel->lock);
    if (!*done)
        step(kernel);
    *done = true;
    pthread_mutex_unlock(&kernel->lock);
}

static void find_files(struct aux_kernel *kernel)
{
    kernel->out_of_memory = !aux_allocated(kernel->facts.shortage,
                                           aux_kernel_files_find(&kernel->files, &kernel->facts));
}

const struct aux_kernel_files *aux_kernel_files(struct aux_kernel *kernel)
{
    once(kernel, &kernel->searched, find_files);
    return kernel->out_of_memory ? NULL : &kernel->files;
}

struct aux_kernel_memory aux_kernel_read(struct aux_kernel *kernel, uint64_t address, uint64_t size)
{
    aux_kernel_files(kernel);
    pthread_mutex_lock(&kernel->lock);
    errno = 0;
    const struct aux_kernel_memory memory = aux_kcore_read(&kernel->files.kcore, address, size);
    aux_succeeded(kernel->facts.shortage, memory.bytes.size);
    pthread_mutex_unlock(&kernel->lock);
    return memory;
}

struct aux_kernel_memory aux_kernel_read_image(struct aux_kernel *kernel, uint64_t address)
{
    aux_kernel_files(kernel);
    const struct aux_kernel_files *files = &kernel->files;
    AUX_EACH (segment, &files->vmlinux_segments) {
        const uint64_t start = segment->address + files->vmlinux_slide;
        /* The search has checked that the file holds its segments. */
        if (address - start < segment->size)
            return (struct aux_kernel_memory){
                start, {files->vmlinux.bytes.data + segment->file_offset, segment->size}, true};
    }
    return (struct aux_kernel_memory){0};
}

static void make_blank(struct aux_kernel *kernel)
{
    kernel->blank = malloc(MAX_TRAMPOLINE);
    if (aux_allocated(kernel->facts.shortage, kernel->blank))
        memset(kernel->blank, NO_INSTRUCTION, MAX_TRAMPOLINE);
}

struct aux_bytes aux_kernel_blank(struct aux_kernel *kernel, uint64_t size)
{
    once(kernel, &kernel->blank_made, make_blank);
    return (struct aux_bytes){kernel->blank, kernel->blank && size <= MAX_TRAMPOLINE ? size : 0};
}

uint64_t aux_kernel_address(struct aux_kernel *kernel, const char *name)
{
    const struct aux_kernel_files *files = aux_kernel_files(kernel);
    return files ? aux_kernel_files_address(files, name) : 0;
}

static void read_switch_ip(struct aux_kernel *kernel)
{
    kernel->switch_ip = aux_kernel_files_address(&kernel->files, "__switch_to");
}

uint64_t aux_kernel_switch_ip(struct aux_kernel *kernel)
{
    aux_kernel_files(kernel);
    once(kernel, &kernel->switch_ip_read, read_switch_ip);
    return kernel->switch_ip;
}

static void read_symbols(struct aux_kernel *kernel)
{
    const struct aux_kernel_files *files = &kernel->files;
    struct aux_elf elf;
    if (files->kallsyms.bytes.size) {
        kernel->symbols = aux_kallsyms_symbols(files->kallsyms.bytes, files->kallsyms_slide);
    } else if (AUX_SUCCEEDS(files->shortage, aux_elf_init(&elf, files->vmlinux.bytes))) {
        kernel->symbols = aux_symbols_create(&elf, &elf);
        aux_elf_deinit(&elf);
    } else {
        return;
    }
    aux_symbols_watch(kernel->symbols, files->shortage);
}

static bool vmlinux_offset(const struct aux_kernel *kernel, uint64_t address, uint64_t *offset)
{
    return aux_elf_offset_of(&kernel->files.vmlinux_segments, address - kernel->files.vmlinux_slide,
                             offset);
}

bool aux_kernel_symbol(struct aux_kernel *kernel, uint64_t address, struct aux_symbol *symbol)
{
    aux_kernel_files(kernel);
    once(kernel, &kernel->symbols_read, read_symbols);
    uint64_t key = address;
    if (!kernel->symbols ||
        (!kernel->files.kallsyms.bytes.size && !vmlinux_offset(kernel, address, &key)) ||
        !aux_symbols_find(kernel->symbols, key, symbol))
        return false;
    symbol->file_offset += address - key;
    return true;
}

static void read_lines(struct aux_kernel *kernel)
{
    kernel->lines = aux_lines_create(kernel->files.vmlinux.bytes, (struct aux_bytes){0},
                                     kernel->facts.shortage);
}

bool aux_kernel_source_line(struct aux_kernel *kernel, uint64_t address, const char **file,
                            unsigned *line)
{
    aux_kernel_files(kernel);
    once(kernel, &kernel->lines_read, read_lines);
    uint64_t offset;
    return kernel->lines && vmlinux_offset(kernel, address, &offset) &&
           aux_lines_find(kernel->lines, offset, file, line);
}

size_t aux_kernel_source_frames(struct aux_kernel *kernel, uint64_t address,
                                struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES])
{
    aux_kernel_files(kernel);
    once(kernel, &kernel->lines_read, read_lines);
    uint64_t offset;
    return kernel->lines && vmlinux_offset(kernel, address, &offset)
               ? aux_lines_find_frames(kernel->lines, offset, frames)
               : 0;
}

struct image_visit {
    const struct aux_kernel_files *files;
    aux_code_symbol_visitor *visit;
    void *self;
};

static bool visit_by_address(void *self, const struct aux_code_symbol *symbol)
{
    const struct image_visit *image = self;
    struct aux_code_symbol moved = *symbol;
    if (!aux_elf_address_of(&image->files->vmlinux_segments, symbol->file_offset,
                            &moved.file_offset))
        return true;
    moved.file_offset += image->files->vmlinux_slide;
    return image->visit(image->self, &moved);
}

bool aux_kernel_visit_code_symbols(struct aux_kernel *kernel, aux_code_symbol_visitor *visit,
                                   void *self)
{
    aux_kernel_files(kernel);
    once(kernel, &kernel->symbols_read, read_symbols);
    if (!kernel->symbols)
        return true;
    return kernel->files.kallsyms.bytes.size
               ? aux_symbols_visit_code(kernel->symbols, visit, self)
               : aux_symbols_visit_code(kernel->symbols, visit_by_address,
                                        &(struct image_visit){&kernel->files, visit, self});
}
