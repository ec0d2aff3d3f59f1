/* The kernel's records that the recorder both makes and amends. */
#pragma once

#include "data/build_id.h"

#include <linux/perf_event.h>

/* PERF_RECORD_MMAP2, up to its path. */
struct aux_mmap2 {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t start, size, file_offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct { /* With PERF_RECORD_MISC_MMAP_BUILD_ID. */
            uint8_t id_size, reserved[3], id[AUX_BUILD_ID_MAX];
        };
    };
    uint32_t protection, flags;
};
