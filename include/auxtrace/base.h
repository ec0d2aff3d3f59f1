/*
 * Errors, and the rules that let structures grow.
 *
 * A structure that starts with `size` only ever gains fields at its end, and an enumeration only
 * ever gains values.
 *
 * - One that the caller fills has `size` set to its sizeof, and zero in each field that is to have
 *   its default. The library takes the fields that a shorter one lacks as zero. It accepts a longer
 *   one only if all that it does not know is zero.
 * - One that the caller gives to be filled has `size` set likewise. The library writes no more than
 *   that, and zeroes what it does not know.
 * - One that the library gives to a callback has the library's `size`, and lasts until the callback
 *   returns, as does all that it points to unless it says otherwise.
 */
#ifndef AUXTRACE_BASE_H
#define AUXTRACE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define AUX_API extern "C" __attribute__((visibility("default")))
#else
#define AUX_API __attribute__((visibility("default")))
#endif
#define AUX_CHECKED __attribute__((warn_unused_result))

/* A function that can fail returns one of these, which the caller frees, or NULL on success. */
struct aux_error;

enum aux_error_kind {
    AUX_ERR_MEMORY = 0,
    AUX_ERR_SYSTEM = 1,     /* A system call failed: see aux_error_errno(). */
    AUX_ERR_USAGE = 2,      /* The caller's arguments make no sense. */
    AUX_ERR_INPUT = 3,      /* The input is damaged, or is not what the job needs. */
    AUX_ERR_UNSUPPORTED = 4 /* The input is sound, but past what this release can read. */
};

/* Such as "0.1.0". */
AUX_API const char *aux_version(void);

/* For a decoder to return. It copies `message`, and never gives NULL. */
AUX_API AUX_CHECKED struct aux_error *aux_error_new(enum aux_error_kind kind, const char *message);
/* Accepts NULL. */
AUX_API void aux_error_free(struct aux_error *error);

AUX_API enum aux_error_kind aux_error_kind_of(const struct aux_error *error);
/* 0 if no system call is to blame. */
AUX_API int aux_error_errno(const struct aux_error *error);
/* Lasts as long as the error. It may quote a trace: escape it before it reaches a terminal. */
AUX_API const char *aux_error_message(const struct aux_error *error);

#endif
