/*
 * A session: one perf.data, in a file, a pipe or memory, or as a recorder makes it.
 *
 * One thread at a time uses a session. Sessions share nothing, so each thread may have its own.
 */
#ifndef AUXTRACE_TRACE_H
#define AUXTRACE_TRACE_H

#include <auxtrace/results.h>

struct aux_trace;
struct aux_decoder_type;

enum aux_open_flags {
    AUX_OPEN_IGNORE_CLOCK = 1 << 0, /* Decode as if the trace had no timestamps: perf's Z. */
    AUX_OPEN_TRUST_CLOCK = 1 << 1   /* Take CoreSight's timestamps for the kernel's: perf's T. */
};

/* The library copies all of it. A NULL pointer to it asks for the defaults. */
struct aux_trace_options {
    size_t size;
    const char *symfs;       /* A root to look for binaries under, in place of "/". */
    const char *buildid_dir; /* perf's cache of binaries. By default ~/.debug; "" for none. */
    uint32_t workers;        /* Up to 1024. By default, one for each CPU. */
    uint32_t flags;          /* AUX_OPEN_* */
    /* For types of AUX data that the library lacks, or in place of its own. */
    const struct aux_decoder_type *const *decoders;
    size_t decoder_count;
};

enum aux_live_unit {
    AUX_LIVE_ANY_UNIT = 0, /* The hardware if it can do the job, and else the software unit. */
    AUX_LIVE_HARDWARE = 1,
    AUX_LIVE_SOFTWARE = 2
};

/* What to record, as in `auxtrace record`. The library copies all of it. */
struct aux_live_options {
    size_t size;
    const char *const *command; /* A program and its arguments, up to a NULL. */
    int32_t pid;                /* Or a process that already runs. */
    uint32_t unit;              /* enum aux_live_unit */
    const char *events;         /* As after -e. */
    const char *filter;         /* As after --filter. */
    const char *save;           /* A file to create or replace with a copy of the recording. */
};

/*
 * Opening sets `*trace`, to NULL if it fails.
 *
 * A recording in pipe form that comes from a pipe, a socket or a recorder is a stream: its one run
 * reads it as it arrives. Any other input is loaded before opening returns, and can be run often.
 */

/*
 * A file, a pack, a --threads or --kcore directory, a CoreSight snapshot folder, or a FIFO. "-" is
 * standard input.
 */
AUX_API AUX_CHECKED struct aux_error *aux_trace_open_file(const char *path,
                                                          const struct aux_trace_options *options,
                                                          struct aux_trace **trace);
/* Reads from the descriptor's position on, and may move that. The caller may close it at once. */
AUX_API AUX_CHECKED struct aux_error *
aux_trace_open_fd(int fd, const struct aux_trace_options *options, struct aux_trace **trace);
/* `data` is not copied, and must stay as it is until the session is closed. */
AUX_API AUX_CHECKED struct aux_error *aux_trace_open_memory(const void *data, size_t size,
                                                            const struct aux_trace_options *options,
                                                            struct aux_trace **trace);
/* Starts a recorder, on a thread of the library's. The command is a child of this process. */
AUX_API AUX_CHECKED struct aux_error *aux_trace_open_live(const struct aux_live_options *live,
                                                          const struct aux_trace_options *options,
                                                          struct aux_trace **trace);
/* Kills a command that still runs. Accepts NULL. */
AUX_API void aux_trace_close(struct aux_trace *trace);

/* Reads a stream to its end, so that it can be run often. Does nothing to a loaded session. */
AUX_API AUX_CHECKED struct aux_error *aux_trace_load(struct aux_trace *trace);

/*
 * Ends a live recording, by sending the command a signal or by leaving the process. A run then ends
 * once it has had all that was recorded. Any thread or signal handler may call this.
 */
AUX_API void aux_trace_stop_recording(struct aux_trace *trace, int signal);
/* The command's, as from waitpid(), once a live session has been read to its end. Else -1. */
AUX_API int aux_trace_wait_status(const struct aux_trace *trace);

/*
 * What the session holds, as far as it has been read. Each list is numbered from 0 and only grows,
 * and each function gives false or NULL past its end. Strings last as long as the session.
 */

/* A kernel and its processes. The host is the first. */
struct aux_machine_info {
    size_t size;
    int32_t pid; /* Of a guest's hypervisor. 0 for the host, and for a guest that names none. */
    uint32_t is_guest;
};

/* One life of a thread id. */
struct aux_thread_info {
    size_t size;
    const char *comm; /* Its last name. */
    int32_t pid, tid;
    int32_t machine_pid; /* Of the guest that it belongs to, or 0. */
    uint32_t exited;
    uint64_t instructions, taken_branches, calls; /* From the last aux_trace_count(), or 0. */
};

/* An event that was recorded. */
struct aux_event_info {
    size_t size;
    const char *name;
    const void *attr; /* A struct perf_event_attr, in this machine's byte order. */
    size_t attr_size;
};

AUX_API bool aux_trace_machine(const struct aux_trace *trace, size_t index,
                               struct aux_machine_info *machine);
AUX_API bool aux_trace_thread(const struct aux_trace *trace, size_t index,
                              struct aux_thread_info *thread);
AUX_API bool aux_trace_event(const struct aux_trace *trace, size_t index,
                             struct aux_event_info *event);
/* Damage that was read past, with its offset and its cause; then the trace that was skipped. */
AUX_API const char *aux_trace_warning(const struct aux_trace *trace, size_t index);

/* The trace's format and settings, for people. Like snprintf(), but 0 if there is no trace. */
AUX_API size_t aux_trace_describe(const struct aux_trace *trace, char *text, size_t capacity);
/* A `worker` in a callback is below this. */
AUX_API unsigned aux_trace_workers(const struct aux_trace *trace);

/* A sample of the file's own, or one that --itrace made. A field that it lacks is 0. */
struct aux_sample_info {
    size_t size;
    const struct aux_context_info *context;
    const struct aux_event_info *event; /* A made-up one has perf's name, such as "branches:u". */
    uint64_t time, ip;
    uint64_t addr; /* A branch's target, or the address of data. */
    uint64_t period;
    uint32_t flags;   /* AUX_BRANCH_* */
    uint32_t cpumode; /* PERF_RECORD_MISC_USER and so on. */
    /* From the leaf up, with PERF_CONTEXT_* among the addresses. */
    const uint64_t *call_chain;
    size_t call_chain_count;
    const void *branch_stack; /* Of struct perf_branch_entry, the newest first. */
    size_t branch_stack_count;
    /* A tracepoint's fields, in the recording's byte order, or the payload of a PTWRITE or such. */
    const void *raw;
    size_t raw_size;
    uint64_t weight;   /* From Arm SPE, the latency in cycles. Else as the file's sample has it. */
    uint64_t data_src; /* A union perf_mem_data_src. */
    uint64_t phys_addr;
};

/* A record of the file that is not a sample. */
struct aux_record_info {
    size_t size;
    const struct aux_context_info *context;
    uint64_t time;    /* Its own or, if it has none, that of the record before. */
    uint64_t type;    /* PERF_RECORD_* */
    const char *name; /* "MMAP2" and so on, or NULL for a type that is not known. */
    /* From its struct perf_event_header on, little-endian, without the trace that follows it. */
    const void *data;
    size_t data_size;
};

/*
 * Takes everything in time order, one call at a time, on any of the workers. A callback may be
 * NULL, and returns 0 to go on or any other value to stop.
 */
struct aux_tool {
    size_t size;
    void *self;
    /*
     * The samples to make, as after --itrace. By default, those of `script`. Gaps come without an
     * "e". With "", the trace is left unread.
     */
    const char *itrace;
    int (*sample)(void *self, const struct aux_sample_info *sample);
    int (*gap)(void *self, const struct aux_gap_info *gap);
    int (*record)(void *self, const struct aux_record_info *record);
};

/* A packet, as its decoder lists it. */
struct aux_packet_info {
    size_t size;
    int32_t cpu, tid; /* Whose buffer holds it. `cpu` is -1 in a thread's. */
    uint64_t offset;  /* Among all the bytes that the buffer, or a CoreSight source, has held. */
    const void *data;
    size_t data_size;
    const char *text;
};

/*
 * The runs. Each returns once its workers have ended. It is no error that a callback stopped it.
 * A callback may look things up in the session, but may not run, load or close it.
 */

AUX_API AUX_CHECKED struct aux_error *aux_trace_run(struct aux_trace *trace,
                                                    const struct aux_tool *tool);
AUX_API AUX_CHECKED struct aux_error *aux_trace_branches(struct aux_trace *trace,
                                                         const struct aux_branch_tool *tool);
/* Also sets the counts that aux_trace_thread() gives. */
AUX_API AUX_CHECKED struct aux_error *aux_trace_count(struct aux_trace *trace,
                                                      struct aux_totals *totals);
/* Buffer by buffer, on the caller's thread. It loads a stream first, and needs no binaries. */
AUX_API AUX_CHECKED struct aux_error *
aux_trace_packets(struct aux_trace *trace,
                  int (*visit)(void *self, const struct aux_packet_info *packet), void *self);

#endif
