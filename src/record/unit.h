/*
 * A source of trace: the hardware through the kernel, or the software unit. The recorder drives
 * either in the same way, from one thread:
 *
 *     create; write the header; start
 *     until the news says `ended`:
 *         wait
 *         for a snapshot: pause, save the AUX rings, resume
 *         save the other rings; drained
 *     destroy
 */
#pragma once

#include "data/note.h"
#include "data/timebase.h"
#include "data/writer.h"
#include "record/address_filter.h"
#include "record/event_syntax.h"
#include "record/options.h"
#include "record/ring.h"

/* The types of AUXTRACE_INFO. */
enum {
    AUX_INFO_INTEL_PT = 1,
    AUX_INFO_INTEL_BTS,
    AUX_INFO_CS_ETM,
    AUX_INFO_ARM_SPE,
};

/* The options, with their text resolved. It outlives the unit. */
struct aux_unit_request {
    const struct aux_record_options *options;
    const char *program; /* The command's file as found in PATH, or NULL. It may be a script. */
    struct aux_event_specs events; /* Empty for the unit's default. */
    struct aux_address_filters filters;
    struct aux_code_range trigger; /* Its path is NULL if there is none. */
    bool snapshots;                /* The AUX rings are overwritten, and saved only on demand. */
};

/* One opened instance of an event, for ID_INDEX. */
struct aux_event_id {
    uint64_t id;
    uint32_t queue;
    int32_t cpu, tid;
};

struct aux_unit_event {
    struct perf_event_attr attr;
    const char *name;
    AUX_VEC(struct aux_event_id) ids;
};

/* What a wait learned. The recorder zeroes it first. */
struct aux_unit_news {
    /* The trigger fired. The unit applies `slower_than_ns`, `after_ns` and `count` itself. */
    bool triggered;
    struct aux_mark trigger;

    /* Nothing more will enter any ring. The rest is read only then. */
    bool ended;
    int wait_status;  /* The command's, as from waitpid(), or 0 if there is none. */
    int32_t last_tid; /* The thread that crashed or exited, or 0 if that is not known. */
    const char *note; /* A sentence for the user, such as the cause of death, or NULL. */
};

/* The start of each unit's own structure. All that it points to is the unit's. */
struct aux_unit {
    const struct aux_unit_type *type;

    /* `create` sets these. */
    const char *description; /* Such as "intel_pt" or "Intel PT from qemu-x86_64". */
    AUX_VEC(struct aux_unit_event) events;
    uint32_t trace_type;          /* Of AUXTRACE_INFO, or 0 if there is no trace. */
    struct aux_bytes trace_info;  /* What follows the type and the reserved word there. */
    struct aux_timebase timebase; /* For TIME_CONV, if it is known. */
    const char *arch, *cpuid, *cpu_description; /* NULL for those of this machine. */
    uint32_t cpu_count;                         /* 0 for that of this machine. */
    struct aux_build_id kernel_build_id;        /* If the kernel is traced. */
    bool virtual_clock;
    /*
     * A record may be older than some that were saved two passes before it. No FINISHED_ROUND is
     * written then, so readers sort the whole file.
     */
    bool unordered;

    /*
     * `start`, `wait` and `drained` may add rings, and `drained` may remove them: the recorder
     * keeps no pointer to one. Each pass saves the AUX data, then the records. For each executable
     * MMAP2 it finds the build id, puts it in the record if that has none, and caches the file.
     */
    AUX_VEC(struct aux_ring *) rings;
    /* Whole records that the unit made outside any ring. Each pass takes these first. */
    struct aux_text records;
    /* A tracepoint's formats, as perf's TRACING_DATA holds them, or empty. `create` sets it. */
    struct aux_bytes tracing_data;
};

struct aux_unit_type {
    const char *name;

    /*
     * Gets ready, and runs none of the command. An error says why this unit cannot do the job and
     * what would cure that. Under AUX_UNIT_AUTO the next unit is then tried, unless the code is
     * AUX_ERROR_USAGE.
     */
    struct aux_error *(*create)(const struct aux_unit_request *request, struct aux_unit **result);
    /* At any stage. It leaves no process that it started running or stuck. */
    void (*destroy)(struct aux_unit *unit);

    /* Starts the trace and the command. */
    struct aux_error *(*start)(struct aux_unit *unit);
    /*
     * Sleeps until a ring wants saving, there is news, `wake` is readable, a signal is handled or
     * `timeout_ms` pass. It does not read `wake`.
     */
    struct aux_error *(*wait)(struct aux_unit *unit, int wake, int timeout_ms,
                              struct aux_unit_news *news);
    /* The tails have moved: restart whatever a full ring held back. */
    struct aux_error *(*drained)(struct aux_unit *unit);

    /* Round a snapshot, also after the end. Once paused, `aux_head` is exact and stays put. */
    struct aux_error *(*pause)(struct aux_unit *unit);
    struct aux_error *(*resume)(struct aux_unit *unit);

    /*
     * Asks for the end, which a later wait reports. It sends `signal` to the command, unless that
     * is 0 because the terminal has sent one. SIGKILL must end the run whatever the command does.
     */
    void (*stop)(struct aux_unit *unit, int signal);

    /* The trace's clock now, in ticks, for a buffer's reference. No packet so far is later. */
    uint64_t (*clock)(struct aux_unit *unit);
};

extern const struct aux_unit_type aux_hardware_unit, aux_software_unit;

/* Whether the command is for another architecture than this machine's, and the software unit's. */
bool aux_needs_emulation(const struct aux_unit_request *request);
