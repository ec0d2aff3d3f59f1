#include "base/error.h"

#include <auxtrace/base.h>

_Static_assert(AUX_ERR_MEMORY == (int)AUX_ERROR_MEMORY && AUX_ERR_SYSTEM == (int)AUX_ERROR_SYSTEM &&
                   AUX_ERR_USAGE == (int)AUX_ERROR_USAGE && AUX_ERR_INPUT == (int)AUX_ERROR_INPUT &&
                   AUX_ERR_UNSUPPORTED == (int)AUX_ERROR_UNSUPPORTED,
               "the codes of errors are public");

const char *aux_version(void)
{
    return AUX_VERSION;
}

struct aux_error *aux_error_new(enum aux_error_kind kind, const char *message)
{
    return aux_error_create((enum aux_error_code)kind, "%s", message);
}

void aux_error_free(struct aux_error *error)
{
    aux_error_destroy(error);
}

enum aux_error_kind aux_error_kind_of(const struct aux_error *error)
{
    return (enum aux_error_kind)error->code;
}

int aux_error_errno(const struct aux_error *error)
{
    return error->errnum;
}

const char *aux_error_message(const struct aux_error *error)
{
    return error->message;
}
