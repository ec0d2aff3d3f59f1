/* Keeps a file within a size, by writing it to nowhere and leaving more out until it fits. */
#pragma once

#include "export/export.h"

struct aux_budget {
    void *self;
    uint64_t size;
    struct aux_error *(*write)(void *self, const struct aux_writer *writer);
    /* Keeps at most `share`, which is below 1, of what can be left out. False if nothing can. */
    bool (*shrink)(void *self, double share);
};

AUX_MUST_USE struct aux_error *aux_budget_write(const struct aux_budget *budget,
                                                const struct aux_writer *writer);
