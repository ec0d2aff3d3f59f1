#include "export/budget.h"

#include <inttypes.h>

/* Aiming a little low saves a round. */
static const double margin = 0.97;

static struct aux_error *count(void *self, const char *data, size_t size)
{
    (void)data;
    *(uint64_t *)self += size;
    return NULL;
}

struct aux_error *aux_budget_write(const struct aux_budget *budget, const struct aux_writer *writer)
{
    for (;;) {
        uint64_t size = 0;
        AUX_TRY(budget->write(budget->self, &(struct aux_writer){count, &size}));
        if (size <= budget->size)
            return budget->write(budget->self, writer);
        if (!budget->shrink(budget->self, margin * (double)budget->size / (double)size))
            return aux_error_create(AUX_ERROR_INPUT,
                                    "with every call left out the file takes %" PRIu64
                                    " bytes: raise --max-size above that",
                                    size);
    }
}
