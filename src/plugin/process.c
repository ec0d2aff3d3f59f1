#include "plugin/process.h"

#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct aux_plugin_process aux_process = {.lock = PTHREAD_MUTEX_INITIALIZER};
_Thread_local struct aux_plugin_thread aux_thread = {
    .follower = {.block = &aux_no_block, .handlers = &aux_process.handlers}};

void aux_thread_begin(int32_t parent_pid, int32_t parent_tid)
{
    struct aux_log *log = &aux_thread.follower.log;
    aux_log_open(log, aux_process.shared);
    if (parent_tid) {
        aux_log_values(log, AUX_JOURNAL_FORK, (uint64_t)parent_pid, (uint64_t)parent_tid);
    } else {
        prctl(PR_GET_NAME, aux_thread.name);
        aux_log_text(log, AUX_JOURNAL_EXEC, &(struct aux_journal_body){0}, aux_thread.name);
    }
}

/* qemu does not say which thread cloned it, so the first thread stands in. */
void aux_thread_ensure_begun(void)
{
    if (aux_thread.follower.log.journal)
        return;
    aux_thread_begin(getpid(), getpid());
    aux_thread_check_name();
}

/* Asking catches a name that another thread set, too. */
void aux_thread_check_name(void)
{
    char name[AUX_THREAD_NAME] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, aux_thread.name) != 0) {
        memcpy(aux_thread.name, name, sizeof name);
        aux_log_text(&aux_thread.follower.log, AUX_JOURNAL_NAME, &(struct aux_journal_body){0},
                     name);
    }
}
