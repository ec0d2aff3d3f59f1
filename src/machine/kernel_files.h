/* The search for a kernel's kallsyms, kcore and vmlinux. */
#pragma once

#include "machine/kcore.h"

/* What is known of a kernel before its files are found. The strings outlive the kernel. */
struct aux_kernel_facts {
    int32_t owner;
    struct aux_search_path search; /* Its `kernel` is this kernel's. */
    struct aux_build_id build_id;
    const char *release;   /* As `uname -r` gives it, or NULL. */
    const char *reference; /* A symbol, or NULL, and where KASLR put it. */
    uint64_t reference_address;
    struct aux_shortage *shortage;
};

/* A file that is not there is empty. */
struct aux_kernel_files {
    struct aux_binary_file kallsyms, modules, vmlinux;
    uint64_t kallsyms_slide, vmlinux_slide; /* What to add to the addresses in each. */
    struct aux_load_segments vmlinux_segments;
    struct aux_kcore kcore;
    struct aux_shortage *shortage;
    bool named_kcore; /* The user named it, or it is part of the recording. */
    bool stale_kcore; /* One was refused, for it is of another boot. */
};

/* False when memory runs out. */
AUX_MUST_USE bool aux_kernel_files_find(struct aux_kernel_files *files,
                                        const struct aux_kernel_facts *facts);
void aux_kernel_files_deinit(struct aux_kernel_files *files);

/* Where a symbol of the running kernel was, or 0. */
uint64_t aux_kernel_files_address(const struct aux_kernel_files *files, const char *name);

/* Appends the files, and what has been read of the kcore. False when memory runs out. */
AUX_MUST_USE bool aux_kernel_files_list(const struct aux_kernel_files *files,
                                        const struct aux_kernel_facts *facts,
                                        struct aux_members *members);
