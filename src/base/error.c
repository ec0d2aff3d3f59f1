#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct aux_error out_of_memory = {AUX_ERROR_MEMORY, 0, "out of memory"};

struct aux_error *aux_error_memory(void)
{
    return (struct aux_error *)&out_of_memory;
}

struct aux_error *aux_error_create(enum aux_error_code code, const char *format, ...)
{
    char *message;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0)
        return aux_error_memory();

    struct aux_error *error = malloc(sizeof *error);
    if (!error) {
        free(message);
        return aux_error_memory();
    }
    *error = (struct aux_error){.code = code, .message = message};
    return error;
}

struct aux_error *aux_error_system(int errnum, const char *format, ...)
{
    char *what;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&what, format, arguments);
    va_end(arguments);
    if (length < 0)
        return aux_error_memory();

    char buffer[128];
    struct aux_error *error =
        aux_error_create(errnum == ENOMEM ? AUX_ERROR_MEMORY : AUX_ERROR_SYSTEM, "%s: %s", what,
                         strerror_r(errnum, buffer, sizeof buffer));
    free(what);
    if (error != &out_of_memory)
        error->errnum = errnum;
    return error;
}

void aux_error_destroy(struct aux_error *error)
{
    if (!error || error == &out_of_memory)
        return;
    free((char *)error->message);
    free(error);
}
