/* A kernel's memory: /proc/kcore, or perf's copy of the code in it. One thread at a time. */
#pragma once

#include "machine/binary.h"

#define AUX_MOST_KCORE_GIB 4 /* Of one kcore, in all the parts that are read. */

struct aux_kernel_memory {
    uint64_t address;
    struct aux_bytes bytes;
    bool borrowed;
};

/* All zeros is one that holds nothing. */
struct aux_kcore {
    char *path; /* NULL unless a file is open. */
    int fd;
    struct aux_bytes file; /* Of a copy, which holds the parts. /proc/kcore cannot be mapped. */
    uint64_t size_read;
    _Atomic bool past_limit; /* A part was refused. Any thread may read this. */
    struct aux_load_segments segments;
    AUX_VEC(struct aux_kernel_memory) parts; /* What has been read. */
};

/* False unless `path` is a readable ELF file with segments. */
bool aux_kcore_open(struct aux_kcore *kcore, const char *path);
void aux_kcore_deinit(struct aux_kcore *kcore);

/*
 * Memory that holds `address`, and as much of the `size` bytes there as its segment has. It lasts
 * as long as the kcore. Empty if there is none, or it cannot be read.
 */
struct aux_kernel_memory aux_kcore_read(struct aux_kcore *kcore, uint64_t address, uint64_t size);
