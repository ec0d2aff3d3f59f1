/* One record of a perf.data file, with the fields of the kinds that we understand. */
#pragma once

#include "base/bytes.h"
#include "data/build_id.h"

#include <linux/perf_event.h>
#include <stdbool.h>

/* The records that perf itself writes. The kernel's are PERF_RECORD_* in <linux/perf_event.h>. */
enum {
    AUX_RECORD_HEADER_ATTR = 64,
    AUX_RECORD_HEADER_EVENT_TYPE = 65,
    AUX_RECORD_HEADER_TRACING_DATA = 66,
    AUX_RECORD_HEADER_BUILD_ID = 67,
    AUX_RECORD_FINISHED_ROUND = 68,
    AUX_RECORD_ID_INDEX = 69,
    AUX_RECORD_AUXTRACE_INFO = 70,
    AUX_RECORD_AUXTRACE = 71,
    AUX_RECORD_AUXTRACE_ERROR = 72,
    AUX_RECORD_THREAD_MAP = 73,
    AUX_RECORD_CPU_MAP = 74,
    AUX_RECORD_EVENT_UPDATE = 78,
    AUX_RECORD_TIME_CONV = 79,
    AUX_RECORD_HEADER_FEATURE = 80,
    AUX_RECORD_COMPRESSED = 81,
    AUX_RECORD_FINISHED_INIT = 82,
    AUX_RECORD_COMPRESSED2 = 83,
};

enum {
    AUX_EVENT_UPDATE_NAME = 2,        /* The first word of an EVENT_UPDATE that names an event. */
    AUX_MISC_BUILD_ID_SIZE = 1 << 15, /* In a BUILD_ID, the byte after the id is its size. */
};

struct aux_attr;

/* Who, where and when. An id that the record lacks is -1, and a time that it lacks is 0. */
struct aux_origin {
    const struct aux_attr *attr; /* The event that wrote it, or NULL. */
    uint64_t id;                 /* Which of the event's instances, or 0. */
    uint64_t time;
    int32_t pid, tid, cpu;
    int32_t machine_pid, vcpu; /* Of a record that was injected from a guest. Else 0 and -1. */
};

static inline struct aux_origin aux_unknown_origin(void)
{
    return (struct aux_origin){.pid = -1, .tid = -1, .cpu = -1, .vcpu = -1};
}

/* PERF_RECORD_MMAP and PERF_RECORD_MMAP2. */
struct aux_mmap_record {
    int32_t pid, tid;
    uint64_t start, size, file_offset;
    const char *path;
    struct aux_build_id build_id;
    bool executable;
    bool kernel; /* Part of the host kernel's address space. */
    bool guest;
};

/* PERF_RECORD_COMM. */
struct aux_comm_record {
    int32_t pid, tid;
    const char *name;
    bool exec;
};

/* PERF_RECORD_FORK, PERF_RECORD_EXIT and, with no parent, PERF_RECORD_ITRACE_START. */
struct aux_task_record {
    int32_t pid, tid, parent_pid, parent_tid;
    bool synthesized; /* perf made this FORK up for a task that already ran: it inherits no maps. */
};

/* PERF_RECORD_SWITCH and PERF_RECORD_SWITCH_CPU_WIDE, of the thread in the record's origin. */
struct aux_switch_record {
    bool out;
    int32_t other_pid, other_tid; /* The next thread if `out`, else the last. -1 unless CPU-wide. */
};

/* PERF_RECORD_AUX: the kernel has added this span to an AUX ring. */
struct aux_span_record {
    uint64_t offset, size;
    uint64_t flags; /* PERF_AUX_FLAG_* */
};

/* AUX_RECORD_AUXTRACE_INFO: which trace unit wrote the AUX data, and how it was set up. */
struct aux_info_record {
    uint32_t type;
    struct aux_bytes details; /* For the decoder of `type` to read. */
};

/* AUX_RECORD_AUXTRACE: one buffer of trace. */
struct aux_buffer_record {
    struct aux_bytes trace; /* With perf's padding. Valid until aux_recording_release(). */
    uint64_t offset;        /* Its place among all the bytes that the ring has held. */
    uint64_t reference;     /* The trace clock when the buffer was saved, or 0. */
    uint64_t file_offset;   /* Of `trace` in the input, or AUX_NO_OFFSET. Its queue sets it. */
    uint32_t queue;
    int32_t tid, cpu;
    bool cut; /* The file ends within it, so its last bytes may be half a packet, not padding. */
};

/* Pointers in a record last until its visitor returns, unless they say otherwise. */
struct aux_record {
    uint32_t type;
    uint16_t misc;
    bool lasting;  /* `bytes`, and what points into them, last while the recording is open. */
    bool in_place; /* It lies at `file_offset` itself: not compressed, nor in a data.N file. */
    uint64_t file_offset;   /* Its own, or that of the compressed record which held its end. */
    struct aux_bytes bytes; /* The whole record, with its header. */
    struct aux_origin origin;
    union {
        struct aux_mmap_record mmap;
        struct aux_comm_record comm;
        struct aux_task_record task;
        struct aux_switch_record context_switch;
        struct aux_span_record span;
        struct aux_info_record info;
        struct aux_buffer_record buffer;
        struct aux_bytes aux; /* PERF_RECORD_SAMPLE: the trace in it. sample.h has the rest. */
        struct aux_bytes tracing_data; /* What follows AUX_RECORD_HEADER_TRACING_DATA. */
        uint64_t hardware_id;          /* PERF_RECORD_AUX_OUTPUT_HW_ID. */
        uint64_t lost;                 /* PERF_RECORD_LOST: how many records the kernel dropped. */
    };
};

/* "MMAP2", "AUXTRACE" and so on, or NULL for a type that we do not know. */
const char *aux_record_name(uint32_t type);
