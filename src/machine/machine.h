/*
 * Who ran where and when, and with which code. One pass over the sideband builds the model, and
 * then it is frozen, so workers read it without locks.
 */
#pragma once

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

/* All zeros, and then `catalog.search`, is an empty machine. */
struct aux_machine {
    struct aux_catalog catalog;
    struct aux_space shared; /* What every thread sees: the kernel, or a bare trace's images. */
    AUX_VEC(struct aux_thread *) threads;
    AUX_VEC(struct aux_space *) spaces;
    AUX_VEC(struct aux_timeline *) timelines;
    struct aux_table timeline_of_cpu, timeline_of_tid, space_of_pid;
    struct aux_arena arena;
};

/* An address space as it was in one epoch. */
struct aux_view {
    const struct aux_space *own, *shared; /* `own` is NULL if the thread is not known. */
    uint32_t epoch;
    uint32_t id; /* Never 0. Views with the same id give the same answers. */
};

/* What was running. It holds from some time up to `until`. */
struct aux_context {
    const struct aux_thread *thread; /* NULL if the trace does not say. */
    const char *comm;
    int32_t cpu; /* -1 if the trace does not say. */
    struct aux_view view;
    uint64_t until;
};

void aux_machine_deinit(struct aux_machine *machine);

/* Loads a file for every thread: ELF by its program headers with `bias`, any other at `bias`. */
AUX_MUST_USE struct aux_error *aux_machine_load_image(struct aux_machine *machine, const char *path,
                                                      uint64_t bias);
AUX_MUST_USE struct aux_error *aux_machine_freeze(struct aux_machine *machine);

/* The context at `time` of `cpu` or, if that is -1, of `tid`. */
struct aux_context aux_machine_context(const struct aux_machine *machine, int32_t cpu, int32_t tid,
                                       uint64_t time);

/* NULL if nothing is mapped there. */
const struct aux_mapping *aux_view_find(const struct aux_view *view, uint64_t address);
