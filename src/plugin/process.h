/* The plugin's state. qemu's callbacks carry no context, so here alone it is global. */
#pragma once

#include "plugin/code.h"
#include "plugin/follow.h"
#include "plugin/guest.h"

#include <signal.h>

enum {
    AUX_THREAD_NAME = 16
};

struct aux_plugin_process {
    /* Counts the news about code. A thread that sees it change tells the time before it goes on. */
    _Atomic uint64_t epoch;
    struct aux_journals *shared; /* NULL if the recording ended before this program began. */
    const struct aux_guest *guest;
    int qemu_version; /* Of its plugin interface. */
    struct aux_handlers handlers;
    sigset_t ignored; /* When it began. */
    void (*qemu_on_fault)(int signal, siginfo_t *info, void *context);
    bool begun; /* Its first block has been translated. */

    pthread_mutex_t lock; /* For the rest. */
    struct aux_code_map code;
    struct aux_table blocks; /* By a hash of their contents, so that none is made twice. */
    struct aux_arena arena;
};

struct aux_plugin_thread {
    struct aux_follower follower;
    uint64_t epoch;
    char name[AUX_THREAD_NAME];

    /* The system call that it is in. */
    enum aux_call call;
    uint64_t arguments[3];
    uint64_t action[2]; /* For sigaction: the handler and its flags. */
};

extern struct aux_plugin_process aux_process;
/* In the static block, which takes one load to reach. */
extern _Thread_local struct aux_plugin_thread aux_thread __attribute__((tls_model("initial-exec")));

/* Gives this thread a journal. `parent_tid` is 0 for the first of a new program. */
void aux_thread_begin(int32_t parent_pid, int32_t parent_tid);
/* Does so for a thread that has only just been cloned. */
void aux_thread_ensure_begun(void);
void aux_thread_check_name(void);
