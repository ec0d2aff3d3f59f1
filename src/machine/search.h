/* What code is wanted, where to look for it, and what a search gives. */
#pragma once

#include "base/bytes.h"
#include "base/table.h"
#include "data/build_id.h"
#include "machine/shortage.h"

/* The files of one kernel that the user named. */
struct aux_kernel_paths {
    const char *vmlinux, *kallsyms, *modules;
};

/* Where to look. Any pointer may be NULL. What they point to outlives the machine. */
struct aux_search_path {
    const char *symfs;       /* A root to look under, in place of "/". */
    const char *buildid_dir; /* perf's cache, usually ~/.debug. */
    struct aux_kernel_paths kernel, guest_kernel;
    const char *guestmount;      /* Holds the root of each guest, under its hypervisor's pid. */
    bool guest_code;             /* A guest runs its hypervisor's code, at the same addresses. */
    const struct aux_pack *pack; /* Comes before all other places. */

    /* The machine sets these. */
    const char *input_folder; /* The one that holds the recording. */
    bool foreign;             /* A path alone does not vouch for a file of this computer. */
};

/* The owner of what is not a guest's. A guest is known by its hypervisor's pid, or else by 0. */
#define AUX_HOST (-1)

enum aux_binary_kind {
    AUX_KIND_FILE,
    AUX_KIND_ANONYMOUS, /* Memory that no file backs, named by perf-PID.map. */
    AUX_KIND_JITDUMP,
    AUX_KIND_DUMP,   /* Flat memory that comes with the input, whatever it starts with. */
    AUX_KIND_KERNEL, /* This and the rest belong to a kernel. */
    AUX_KIND_MODULE,
    AUX_KIND_BPF,
    AUX_KIND_TRAMPOLINE, /* A page of ftrace's or kprobes', which TEXT_POKE records fill. */
};

/* A binary as a recording names it. In anonymous memory and in a kernel, offsets are addresses. */
struct aux_wanted_file {
    const char *path;
    const char *name;             /* What perf calls it, if not `path`. */
    const char *map_path;         /* Of anonymous memory. */
    struct aux_build_id build_id; /* May be empty. */
    enum aux_binary_kind kind;
    int32_t owner;
    uint64_t start, size;      /* The part of a kernel, or of a jitdump that grew. Else 0. */
    struct aux_bytes contents; /* Of a dump. Empty if it is missing. */
    struct aux_kernel *kernel;
    struct aux_search_path search;
    struct aux_shortage *shortage; /* A catalog sets it. */
};

enum aux_binary_status {
    AUX_BINARY_FOUND,
    AUX_BINARY_MISSING,
    AUX_BINARY_MISMATCHED, /* Only a file with another build id was found. */
    AUX_BINARY_ANONYMOUS,  /* Memory that no file backs, such as a JIT's. */
    AUX_BINARY_KERNEL,     /* Part of a kernel of which no image was found. */
};

struct aux_binary_file {
    enum aux_binary_status status;
    struct aux_bytes bytes; /* If it was found. Of an ordinary file, all. */
    const char *path;       /* Where it was found. */
    const char *problem;    /* If it was not: one sentence with its name, the cause and the cure. */
    uint64_t origin;        /* The offset of the first of `bytes`. */
    bool borrowed;          /* Someone else unmaps `bytes`. */
};

/* Build ids that differ only in their padding are equal, so they hash alike. */
static inline uint64_t aux_hash_file(const char *path, int32_t owner, const struct aux_build_id *id)
{
    uint64_t words[2 + (AUX_BUILD_ID_MAX + 7) / 8] = {aux_hash_bytes(path, strlen(path)),
                                                      (uint32_t)owner};
    memcpy(words + 2, id->bytes, id->size);
    return aux_hash_bytes(words, sizeof words);
}

/* An id of all zeros vouches for nothing. */
static inline bool aux_build_id_is_known(const struct aux_build_id *id)
{
    return !aux_build_id_equal(id, &(struct aux_build_id){0});
}

static inline bool aux_kind_is_kernel(enum aux_binary_kind kind)
{
    return kind >= AUX_KIND_KERNEL;
}

/* The bytes from `offset` to the end. Empty if the file has none there. */
static inline struct aux_bytes aux_file_bytes_at(const struct aux_binary_file *file,
                                                 uint64_t offset)
{
    const uint64_t skipped = offset - file->origin;
    return skipped < file->bytes.size
               ? (struct aux_bytes){file->bytes.data + skipped, file->bytes.size - skipped}
               : (struct aux_bytes){0};
}
