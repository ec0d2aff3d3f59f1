/*
 * Who ran where and when, and with which code. A pass over the sideband builds the model, and then
 * it is frozen, so workers read it without locks. A stream does both round after round, and nobody
 * reads the model from the first record of a round until its freeze.
 */
#pragma once

#include "data/recording.h"
#include "machine/space.h"

/* The time of a trace that has no clock. */
#define AUX_ANY_TIME UINT64_MAX

struct aux_thread_name {
    uint64_t time;
    const char *name;
};

/* One life of a thread id. */
struct aux_thread {
    int32_t pid, tid;
    int32_t machine_pid;                   /* Of the guest that it belongs to, or 0. */
    size_t index;                          /* Threads are numbered from 0, for side tables. */
    struct aux_space *space;               /* Shared by the threads of a process. */
    AUX_VEC(struct aux_thread_name) names; /* By time, and never empty. */
    bool exited;
};

struct aux_turn {
    uint64_t time;
    struct aux_thread *thread;
};

/* The threads that held a CPU, or a thread id, one after another. The first holds it from 0. */
struct aux_timeline {
    AUX_VEC(struct aux_turn) turns;
    uint64_t vacant_from; /* If the last thread is known to have left, when. Else 0. */
};

/* One kernel and its processes: the host, or a guest. */
struct aux_system {
    int32_t owner; /* AUX_HOST, a guest's hypervisor, or 0 for any guest that has no other. */
    struct aux_search_path search;
    struct aux_space shared; /* What every thread sees: the kernel, or a bare trace's images. */
    struct aux_kernel *kernel;
    bool kernel_mapped;
    bool has_switch_records; /* For every thread, so sched_switch samples add nothing. */
    const char *kcore_name;  /* If a kcore was named: the dso of the kernel and its modules. */
    struct aux_table timeline_of_cpu, timeline_of_tid, space_of_pid;
    struct aux_table space_of_cpu; /* What a CPU sees when no thread is known. */
    struct aux_table vcpu_of_tid;  /* The int32_t that each of the hypervisor's threads runs. */
};

/* All zeros, and then `catalog.search`, is an empty machine. */
struct aux_machine {
    struct aux_catalog catalog;
    const struct aux_recording *recording; /* NULL until a record has been applied. */
    bool guest_code;
    struct aux_system host;
    AUX_VEC(struct aux_system *) guests;
    struct aux_table guest_of_pid;
    AUX_VEC(struct aux_thread *) threads; /* Of all systems. */
    AUX_VEC(struct aux_space *) spaces;
    AUX_VEC(struct aux_space *) changed; /* Since the last freeze. */
    AUX_VEC(struct aux_timeline *) timelines;
    AUX_VEC(struct aux_jit *) jits;
    uint64_t jits_due;                 /* No jitdump has a record to replay before this time. */
    struct aux_table build_id_of_path; /* Those of the header, by a hash of their paths. */
    size_t build_ids_seen;
    uint64_t views_given;
    struct aux_arena arena;
};

/* An address space as it was in one epoch. */
struct aux_view {
    const struct aux_space *own, *shared; /* Either may be NULL, if it is not known. */
    uint32_t epoch, shared_epoch;
    /* Never 0. Views with the same id agree wherever they both find code, in every round. */
    uint32_t id;
};

/*
 * What was running. It holds from some time up to `until`, which a later round may bring forward.
 * Its pointers last as long as the machine.
 */
struct aux_context {
    const struct aux_thread *thread; /* NULL if the trace does not say. */
    const char *comm;
    int32_t cpu;         /* The host's. -1 if the trace does not say. */
    int32_t machine_pid; /* Of a guest that has sideband of its own. Else 0. */
    int32_t vcpu;        /* With `machine_pid`. Else -1. */
    bool guest;
    struct aux_view view;
    uint64_t until;
};

void aux_machine_deinit(struct aux_machine *machine);

/*
 * Loads a file for a trace with no recording: ELF by its program headers with `bias`, any other at
 * `bias`. It covers the dumps that were loaded before it.
 */
AUX_MUST_USE struct aux_error *aux_machine_load_image(struct aux_machine *machine, const char *path,
                                                      uint64_t bias);

/* A part of a file that holds some memory as one CPU saw it. */
struct aux_memory_dump {
    const char *name;
    struct aux_bytes file; /* It outlasts the machine. Empty if it is missing. */
    uint64_t file_offset, size, address;
    int32_t cpu; /* Or -1. */
};

/* Says that a CPU's code is known without its thread. False when memory runs out. */
AUX_MUST_USE bool aux_machine_add_core(struct aux_machine *machine, int32_t cpu);
/* Other CPUs see it too, wherever they have no dump of their own. */
AUX_MUST_USE struct aux_error *aux_machine_load_dump(struct aux_machine *machine,
                                                     const struct aux_memory_dump *dump);

/* Makes the model readable. Its cost goes by the spaces that changed since the last call. */
AUX_MUST_USE struct aux_error *aux_machine_freeze(struct aux_machine *machine);

/* Fails if a search for code, a name or a line has ever lacked memory. Any thread may call it. */
AUX_MUST_USE struct aux_error *aux_machine_check(const struct aux_machine *machine);

/* The last freeze of a stream. It adds the code that JITs wrote after the last record. */
AUX_MUST_USE struct aux_error *aux_machine_finish(struct aux_machine *machine);

/* The host's context at `time` of `cpu` or, if that is -1, of `tid`. */
struct aux_context aux_machine_context(const struct aux_machine *machine, int32_t cpu, int32_t tid,
                                       uint64_t time);
/*
 * The context of the guest that `host` runs at `time`. Unless the guest has sideband of its own,
 * the thread stays the hypervisor's. The view is empty if nothing is known of the guest.
 */
struct aux_context aux_machine_guest_context(const struct aux_machine *machine,
                                             const struct aux_context *host, uint64_t time);
/* The context of an ordinary sample. It has a thread if its record was applied and gives a tid. */
struct aux_context aux_machine_sample_context(const struct aux_machine *machine,
                                              const struct aux_origin *origin, bool guest);

/* The address of the host kernel's __switch_to, or 0. The first call reads the kernel's symbols. */
uint64_t aux_machine_switch_ip(const struct aux_machine *machine);

/* The guest of the hypervisor process `pid`, or NULL. */
struct aux_system *aux_machine_guest(const struct aux_machine *machine, int32_t pid);

/* NULL if nothing is mapped there. The pointer lasts until the next freeze; its region, for ever.
 */
const struct aux_mapping *aux_view_find(const struct aux_view *view, uint64_t address);
/* Whether the view has no time, and needs one to tell which file holds `address`. */
bool aux_view_is_ambiguous(const struct aux_view *view, uint64_t address);
