#include "plugin/calls.h"

#include "plugin/host_signals.h"
#include "plugin/memory.h"
#include "plugin/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    BIRTH_PATIENCE_NS = 1000000000 /* A child may be killed before it logs anything. */
};

static bool names_own_program(const char *path)
{
    char by_pid[32];
    snprintf(by_pid, sizeof by_pid, "/proc/%d/exe", getpid());
    return strcmp(path, "/proc/self/exe") == 0 || strcmp(path, by_pid) == 0;
}

/* The process may have changed its user, its root or its namespaces. */
static struct aux_error *check_reach(const struct aux_emulator *emulator, const char *path)
{
    struct shmid_ds status;
    if (access(emulator->qemu, X_OK) == 0 && access(emulator->plugin, R_OK) == 0 &&
        shmctl(emulator->journals_id, IPC_STAT, &status) == 0)
        return NULL;
    return aux_error_create(AUX_ERROR_UNSUPPORTED,
                            "the software unit cannot run %s: its process can no longer reach "
                            "qemu, the plugin or the recorder",
                            path);
}

/*
 * qemu would run the new program natively, so this starts qemu again in its place. Where it
 * returns, qemu makes the real call, which runs the program untraced or gives the right errno.
 */
static void relaunch(struct aux_log *log, const uint64_t *arguments)
{
    if (!aux_log_is_read(log) || !aux_guest_holds_string(arguments[0]) ||
        !aux_guest_holds_strings(arguments[1]) || !aux_guest_holds_strings(arguments[2]))
        return;
    const struct aux_emulator *emulator = &aux_process.shared->emulator;
    const char *path = aux_guest_pointer(arguments[0]);
    struct aux_launch launch = {0};
    struct aux_error *error = aux_launch_init(
        &launch, emulator, names_own_program(path) ? qemu_plugin_path_to_binary() : path,
        aux_guest_pointer(arguments[1]), aux_guest_pointer(arguments[2]));
    if (!error)
        error = check_reach(emulator, path);
    if (!error) {
        aux_log_event(log, AUX_JOURNAL_RELAUNCH, NULL, 0);
        if (!aux_host_signal_is_held())
            execve(emulator->qemu, launch.arguments, launch.environment);
        error = aux_error_system(errno, "cannot start qemu for %s", path);
    }
    aux_log_text(log, AUX_JOURNAL_UNTRACED, &(struct aux_journal_body){0}, error->message);
    aux_error_destroy(error);
    aux_launch_deinit(&launch);
}

static uint64_t futex_operation(const struct aux_plugin_thread *thread)
{
    return thread->arguments[1] & (uint32_t)FUTEX_CMD_MASK;
}

static enum aux_call_effect effect_of(const struct aux_plugin_thread *thread)
{
    switch (thread->call) {
    case AUX_CALL_PRIVATE:
    case AUX_CALL_MMAP:
    case AUX_CALL_MREMAP:
    case AUX_CALL_SIGACTION:
    case AUX_CALL_SIGRETURN:
        return AUX_EFFECT_PRIVATE;
    case AUX_CALL_FUTEX:
        return futex_operation(thread) == FUTEX_WAKE ? AUX_EFFECT_PRIVATE : AUX_EFFECT_RECEIVES;
    case AUX_CALL_WRITE:
        return AUX_EFFECT_SENDS;
    case AUX_CALL_EXIT_GROUP:
        return AUX_EFFECT_ENDS_PROCESS;
    default:
        return AUX_EFFECT_RECEIVES;
    }
}

void aux_on_call(uint64_t id, unsigned vcpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3,
                 uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8)
{
    (void)id, (void)vcpu, (void)a4, (void)a5, (void)a6, (void)a7, (void)a8;
    struct aux_plugin_thread *thread = &aux_thread;
    struct aux_log *log = &thread->follower.log;
    const enum aux_call call = thread->call = aux_process.guest->call(number);
    memcpy(thread->arguments, (uint64_t[]){a1, a2, a3}, sizeof thread->arguments);
    aux_follow_into_kernel(&thread->follower, call == AUX_CALL_SIGRETURN);
    aux_thread_check_name();
    aux_log_values(log, AUX_JOURNAL_ENTER, effect_of(thread),
                   call == AUX_CALL_KILL || call == AUX_CALL_SIGRETURN);
    if (call == AUX_CALL_EXECVE)
        relaunch(log, thread->arguments);
    /* It is read now, because the call may write the old action over it. */
    if (call == AUX_CALL_SIGACTION &&
        aux_guest_read(a2, thread->action, sizeof thread->action) != sizeof thread->action)
        thread->call = AUX_CALL_OTHER;
    if (thread->call == AUX_CALL_SIGACTION)
        aux_handlers_expect(&aux_process.handlers, thread->action[0]);
}

/* qemu makes a fork of every vfork. */
static bool forks(const struct aux_plugin_thread *thread)
{
    const uint64_t flags = thread->arguments[0];
    return thread->call == AUX_CALL_FORK ||
           (thread->call == AUX_CALL_CLONE && (!(flags & CLONE_VM) || flags & CLONE_VFORK));
}

/* The parent waits for this, so that the child inherits the address space as it was at the fork. */
static void begin_child(void)
{
    struct aux_journal *parent = aux_thread.follower.log.journal;
    aux_thread_begin(parent->pid, parent->tid);
    sem_post(&parent->birth);
}

static void note_mapping(uint64_t start, uint64_t size)
{
    pthread_mutex_lock(&aux_process.lock);
    aux_code_forget(&aux_process.code, start,
                    (start + size + QEMU_PAGE - 1) & -(uint64_t)QEMU_PAGE);
    pthread_mutex_unlock(&aux_process.lock);
}

static bool waited_for_thread(const struct aux_plugin_thread *thread, int64_t result)
{
    const uint64_t operation = futex_operation(thread);
    return thread->call == AUX_CALL_WAIT ||
           (thread->call == AUX_CALL_FUTEX && result != -ETIMEDOUT && result != -EINTR &&
            (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
             operation == FUTEX_LOCK_PI));
}

void aux_on_return(uint64_t id, unsigned vcpu, int64_t number, int64_t result)
{
    (void)id, (void)vcpu, (void)number;
    struct aux_plugin_thread *thread = &aux_thread;
    struct aux_log *log = &thread->follower.log;
    if (forks(thread) && result == 0) {
        begin_child();
        return;
    }
    if (forks(thread) && result > 0 && aux_log_is_read(log))
        aux_semaphore_wait(&log->journal->birth, aux_real_time() + BIRTH_PATIENCE_NS);
    else if (thread->call == AUX_CALL_MMAP && result >= 0)
        note_mapping((uint64_t)result, thread->arguments[1]);
    else if (thread->call == AUX_CALL_MREMAP && result >= 0)
        note_mapping((uint64_t)result, thread->arguments[2]);
    else if (thread->call == AUX_CALL_SIGACTION && result == 0)
        aux_handlers_set(&aux_process.handlers, thread->arguments[0], thread->action[0],
                         thread->action[1]);
    aux_log_values(log, AUX_JOURNAL_RETURN, waited_for_thread(thread, result), 0);
    aux_thread_check_name();
}
