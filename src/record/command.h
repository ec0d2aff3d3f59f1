/* The traced command: a child process that waits to be released before it runs its program. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct aux_command_setup {
    const char *path;
    char *const *arguments;
    char *const *environment; /* NULL for our own. */
    bool stdout_to_stderr;
};

/* All zeros is one that was never started. */
struct aux_command {
    pid_t pid;
    int pidfd; /* Readable once the command has ended. */
    int gate;
    bool ended;
    int wait_status; /* As from waitpid(), once it has ended. */
};

/* Searches PATH as a shell does. An error has the `errnum` ENOENT or EACCES. */
AUX_MUST_USE struct aux_error *aux_command_find(const char *name, struct aux_arena *arena,
                                                const char **path);

/*
 * Forks. The program starts with no signal blocked, and inherits the ignored signals and the
 * descriptors that lack FD_CLOEXEC. It is killed if the calling thread dies.
 */
AUX_MUST_USE struct aux_error *aux_command_init(struct aux_command *command,
                                                const struct aux_command_setup *setup);
/* Kills and reaps it if it still runs. */
void aux_command_deinit(struct aux_command *command);

/* Lets it run, and waits to learn whether execve() worked. `name` is for the message. */
AUX_MUST_USE struct aux_error *aux_command_release(struct aux_command *command, const char *name);
/* Reaps it if it has ended, and says whether it has. Never blocks. */
bool aux_command_poll(struct aux_command *command);
/* Does nothing once it has ended. */
void aux_command_signal(const struct aux_command *command, int signal);
