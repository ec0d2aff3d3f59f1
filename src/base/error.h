/*
 * Errors are objects with a message. A function that can fail returns one, or NULL on success, and
 * the caller passes it up or destroys it. A message names the cause and, where known, the cure.
 */
#pragma once

#include "base/compiler.h"

enum aux_error_code {
    AUX_ERROR_MEMORY,
    AUX_ERROR_SYSTEM,      /* A system call failed: see `errnum`. */
    AUX_ERROR_USAGE,       /* The caller's options make no sense. */
    AUX_ERROR_INPUT,       /* The input is damaged, or is not what the job needs. */
    AUX_ERROR_UNSUPPORTED, /* The input is sound, but past what we can read. */
};

struct aux_error {
    enum aux_error_code code;
    int errnum;
    const char *message; /* May quote a trace: escape it before it reaches a terminal. */
};

AUX_MUST_USE AUX_PRINTF(2, 3)
    __attribute__((returns_nonnull)) struct aux_error *aux_error_create(enum aux_error_code code,
                                                                        const char *format, ...);
/* Appends ": " and the text of `errnum`. ENOMEM gives AUX_ERROR_MEMORY. */
AUX_MUST_USE AUX_PRINTF(2, 3)
    __attribute__((returns_nonnull)) struct aux_error *aux_error_system(int errnum,
                                                                        const char *format, ...);
/* Allocates nothing. */
AUX_MUST_USE __attribute__((returns_nonnull)) struct aux_error *aux_error_memory(void);
void aux_error_destroy(struct aux_error *error);

/* Returns the error of `call`, if it has one. */
#define AUX_TRY(call)                                                                              \
    do {                                                                                           \
        struct aux_error *const aux_try_error = (call);                                            \
        if (aux_try_error)                                                                         \
            return aux_try_error;                                                                  \
    } while (0)

/* Returns an out-of-memory error if `allocation` is NULL or false. */
#define AUX_TRY_ALLOC(allocation)                                                                  \
    do {                                                                                           \
        if (!(allocation))                                                                         \
            return aux_error_memory();                                                             \
    } while (0)
