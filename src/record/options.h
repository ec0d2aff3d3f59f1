/* Everything that a user can ask of the recorder. All zeros asks for the defaults. */
#pragma once

#include "base/vec.h"

enum {
    AUX_MAX_VIRTUAL_CPUS = 64
};

enum aux_unit_choice {
    AUX_UNIT_AUTO, /* The hardware if it can do the job, and else the software unit. */
    AUX_UNIT_HARDWARE,
    AUX_UNIT_SOFTWARE,
};

typedef AUX_VEC(int32_t) aux_id_list;

/* What to trace: a command, or what the lists name. With both, the command only times the run. */
struct aux_target {
    char *const *command; /* Its arguments up to a NULL, or NULL. */
    aux_id_list pids, tids, cpus;
    bool all_cpus;
    bool per_thread;       /* One ring for each thread, not for each CPU. */
    bool stdout_to_stderr; /* The command's, because the recording takes stdout. */
};

/* The flight recorder. A trigger turns it on. */
struct aux_snapshot_options {
    bool enabled;
    uint64_t size;           /* The bytes to save from each ring. 0 saves all of it. */
    const char *trigger;     /* SYMBOL or SYMBOL@FILE, or NULL. */
    uint64_t slower_than_ns; /* If not 0, the trigger fires on the return of so long a call. */
    uint64_t after_ns;       /* The trigger ignores so much of the start of the run. */
    unsigned count;          /* The trigger fires so often at most. 0 means once. */
};

/* The strings and lists are the caller's, and outlive the recorder. */
struct aux_record_options {
    enum aux_unit_choice unit;
    struct aux_target target;
    AUX_VEC(const char *) events; /* Each is a list in perf's syntax: see record/event_syntax.h. */
    const char *filter;           /* Address filters in perf's syntax, or NULL. */
    uint64_t data_size, aux_size; /* Of each ring in bytes: a power of two pages, or 0. */
    struct aux_snapshot_options snapshot;
    uint32_t aux_sample_size; /* If not 0, the trace goes into the other events' samples. */
    bool lossy;               /* A full software ring loses trace and lets the program run on. */
    unsigned virtual_cpus;    /* Of the software unit. If 0, it goes by the real ones. */

    int output;                /* A descriptor, which stays the caller's. */
    const char *output_name;   /* For messages. */
    bool pipe_form;            /* Otherwise `output` is an empty regular file. */
    int compression_level;     /* zstd's, or 0. */
    const char *buildid_dir;   /* Where to keep the traced binaries, or NULL to keep none. */
    const char *kcore_dir;     /* Where to copy the running kernel, or NULL. */
    char *const *command_line; /* The recorder's own, up to a NULL, for the file. May be NULL. */
};
