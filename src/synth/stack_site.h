/* What a binary says of an address to which control came in an unusual way. */
#pragma once

#include "flow/insn.h"
#include "machine/machine.h"
#include "machine/unwind.h"

struct aux_site {
    uint64_t address;
    uint64_t start;                 /* Of its function. */
    struct aux_unwind_entry unwind; /* Its size is 0 if the function is not known. */
    uint32_t view;
    enum aux_isa isa;
    bool follows_call, starts_program;
    bool relays; /* See aux_stack_relays(). */
};

/* Reads .eh_frame, or else the symbols. It takes microseconds. */
struct aux_site aux_site_read(const struct aux_view *view, enum aux_isa isa, uint64_t address);

static inline bool aux_site_function_has(const struct aux_site *site, uint64_t address)
{
    return address - site->start < site->unwind.size;
}

/* Whether a call could lead here. It could to any address whose function is not known. */
static inline bool aux_site_may_start_function(const struct aux_site *site)
{
    return site->address == site->start;
}
