/* The code and the symbols of one running kernel, by address. Any thread may ask for them. */
#pragma once

#include "machine/kernel_files.h"

struct aux_kernel;

/* NULL when memory runs out. */
struct aux_kernel *aux_kernel_create(const struct aux_kernel_facts *facts);
void aux_kernel_destroy(struct aux_kernel *kernel);

/* They may be completed until the files are first needed. */
struct aux_kernel_facts *aux_kernel_facts(struct aux_kernel *kernel);
/* Finds the files, once. NULL when memory runs out. */
const struct aux_kernel_files *aux_kernel_files(struct aux_kernel *kernel);

/* Kernel memory at `address`, from the kcore. Empty if there is none. */
struct aux_kernel_memory aux_kernel_read(struct aux_kernel *kernel, uint64_t address,
                                         uint64_t size);
/* The same from the vmlinux, as it was before the kernel patched itself. */
struct aux_kernel_memory aux_kernel_read_image(struct aux_kernel *kernel, uint64_t address);

/* Memory that holds no valid instruction. Empty if `size` is more than a trampoline has. */
struct aux_bytes aux_kernel_blank(struct aux_kernel *kernel, uint64_t size);

/* 0 if the symbol is not known. */
uint64_t aux_kernel_address(struct aux_kernel *kernel, const char *name);
/* The address of __switch_to, which is looked up only once. */
uint64_t aux_kernel_switch_ip(struct aux_kernel *kernel);
/* The `file_offset` of the result is an address. */
bool aux_kernel_symbol(struct aux_kernel *kernel, uint64_t address, struct aux_symbol *symbol);
bool aux_kernel_source_line(struct aux_kernel *kernel, uint64_t address, const char **file,
                            unsigned *line);
size_t aux_kernel_source_frames(struct aux_kernel *kernel, uint64_t address,
                                struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES]);
/* The `file_offset` of each is an address. */
bool aux_kernel_visit_code_symbols(struct aux_kernel *kernel, aux_code_symbol_visitor *visit,
                                   void *self);
