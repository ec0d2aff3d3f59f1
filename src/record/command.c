#include "record/command.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOT_RUN = 127
};

/* 0, or why the file cannot be run. */
static int check_program(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return errno == EACCES ? EACCES : ENOENT;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0 ? 0 : EACCES;
}

static int search_path(const char *name, char found[PATH_MAX])
{
    const char *folders = getenv("PATH");
    int cause = ENOENT;
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        const int length = (int)strcspn(at, ":");
        if (snprintf(found, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "./", name) <
            PATH_MAX) {
            if (!check_program(found))
                return 0;
            if (access(found, F_OK) == 0)
                cause = EACCES;
        }
        at += length;
        if (!*at)
            return cause;
    }
}

struct aux_error *aux_command_find(const char *name, struct aux_arena *arena, const char **path)
{
    char found[PATH_MAX];
    const bool is_path = strchr(name, '/') || !*name;
    const int cause = is_path ? check_program(name) : search_path(name, found);
    if (cause == ENOENT && !is_path && !check_program(name))
        return aux_error_system(cause, "cannot run %s, which is not in PATH (did you mean ./%s?)",
                                name, name);
    if (cause)
        return aux_error_system(cause, "cannot run %s", name);
    *path = aux_arena_strdup(arena, is_path ? name : found);
    return *path ? NULL : aux_error_memory();
}

/* A handler of ours must not run in the child. A signal that we inherited as ignored stays so. */
static void restore_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* The gate closes unopened if the recorder died before the child could ask to share its fate. */
static _Noreturn void run_child(const struct aux_command_setup *setup, int gate)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    restore_signals();
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(NOT_RUN);
    if (!setup->stdout_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execvpe(setup->path, setup->arguments, setup->environment ? setup->environment : environ);
    const int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(NOT_RUN);
}

struct aux_error *aux_command_init(struct aux_command *command,
                                   const struct aux_command_setup *setup)
{
    *command = (struct aux_command){0};
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
        return aux_error_system(errno, "cannot start %s", setup->path);
    const pid_t pid = fork();
    if (pid == 0) {
        close(gate[0]);
        run_child(setup, gate[1]);
    }
    const int pidfd = pid < 0 ? -1 : pidfd_open(pid, 0);
    const int cause = errno;
    close(gate[1]);
    if (pid < 0)
        close(gate[0]);
    else
        *command = (struct aux_command){.pid = pid, .pidfd = pidfd, .gate = gate[0]};
    if (pidfd >= 0)
        return NULL;
    aux_command_deinit(command);
    return aux_error_system(cause, "cannot start %s", setup->path);
}

void aux_command_deinit(struct aux_command *command)
{
    if (!command->pid)
        return;
    aux_command_signal(command, SIGKILL);
    if (!command->ended)
        TEMP_FAILURE_RETRY(waitpid(command->pid, NULL, 0));
    close(command->pidfd);
    close(command->gate);
    *command = (struct aux_command){0};
}

struct aux_error *aux_command_release(struct aux_command *command, const char *name)
{
    /* If a signal has already ended the child, its status will say so. */
    int cause;
    if (send(command->gate, "", 1, MSG_NOSIGNAL) == 1 &&
        TEMP_FAILURE_RETRY(read(command->gate, &cause, sizeof cause)) == sizeof cause)
        return aux_error_system(cause, "cannot run %s", name);
    return NULL;
}

bool aux_command_poll(struct aux_command *command)
{
    if (command->pid && !command->ended)
        command->ended = waitpid(command->pid, &command->wait_status, WNOHANG) != 0;
    return command->ended;
}

void aux_command_signal(const struct aux_command *command, int signal)
{
    if (command->pid && !command->ended)
        kill(command->pid, signal);
}
