/* What execve() would do, as a command that runs qemu. For the recorder and the plugin. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct aux_emulator {
    uint16_t machine; /* ELF's number for what it runs. */
    int journals_id;
    char qemu[PATH_MAX], plugin[PATH_MAX];
    char library_root[PATH_MAX]; /* Where qemu first looks for any absolute path, or empty. */
};

struct aux_launch {
    char **arguments, **environment; /* Of qemu. */
    struct aux_arena arena;
};

/* ELF's number for the machine that the program, or a script's interpreter, needs. Or EM_NONE. */
uint16_t aux_program_machine(const char *path);

/*
 * Follows `#!` lines. The result borrows the strings. AUX_ERROR_UNSUPPORTED means that the kernel
 * may run the program but qemu cannot; after AUX_ERROR_SYSTEM, execve() would fail too.
 */
AUX_MUST_USE struct aux_error *aux_launch_init(struct aux_launch *launch,
                                               const struct aux_emulator *emulator,
                                               const char *path, char *const *arguments,
                                               char *const *environment);
void aux_launch_deinit(struct aux_launch *launch);

/*
 * Variables such as LD_PRELOAD and QEMU_LOG would act on qemu itself, so a launch sets the top bit
 * of their first letter. The plugin clears it in the program's copy.
 */
enum {
    AUX_MASK_BIT = 0x80
};
bool aux_variable_is_masked(const char *variable);
