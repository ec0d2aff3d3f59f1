/* How control came to each instruction of a binary, other than by the binary's own branches. */
#pragma once

#include "analyse/edges.h"

struct aux_arrival {
    uint64_t fallen;  /* From the instruction just before it, or back from that one's call. */
    uint64_t entered; /* By a call or a jump from other code, even if that was not traced. */
};

/*
 * One item for each instruction of the binary with this index, to be freed. `binary` is there for
 * its symbols. NULL when memory runs out.
 */
struct aux_arrival *aux_arrivals_create(const struct aux_edges *edges, uint32_t index,
                                        struct aux_binary *binary);
