/* Libraries that few runs need, and that would slow every start if they were linked. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

/*
 * NULL if it is not installed or, with errno set to ENOMEM, if memory runs out. dlclose() gives it
 * back, but it stays loaded for the next user.
 */
static inline void *aux_library_open(const char *name, unsigned major)
{
    char soname[64];
    snprintf(soname, sizeof soname, "%s.so.%u", name, major);
    errno = 0;
    return dlopen(soname, RTLD_NOW | RTLD_NODELETE);
}

/* POSIX lets the result of dlsym() be a function's address, which ISO C does not. */
#define AUX_LOOK_UP(library, function)                                                             \
    (__extension__(__typeof__(function) *) dlsym(library, #function))
