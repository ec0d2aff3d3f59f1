/* The tables of Arm's Embedded Trace Router, and of the CATU that can stand behind it. */
#pragma once

#include "sink/sink.h"

/* A scatter-gather entry has bits 39:12 of an address in its bits 31:4, and a type in 1:0. */
enum {
    AUX_SG_ENTRY_SIZE = 4,
    AUX_SG_TYPE = 0x3,
    AUX_SG_LAST = 1, /* A page, after which the buffer wraps. */
    AUX_SG_NORMAL = 2,
    AUX_SG_LINK = 3,
    AUX_SG_RESERVED = 0xc,
};

static inline uint64_t aux_sg_address(uint64_t entry)
{
    return entry >> 4 << 12;
}

static inline uint64_t aux_sg_entry(uint64_t address, uint64_t type)
{
    return address >> 12 << 4 | type;
}

/* A CATU table maps an aligned megabyte of virtual addresses. An entry is a page's address. */
enum {
    AUX_CATU_ENTRY_SIZE = 8,
    AUX_CATU_VALID = 0x1,
    AUX_CATU_RESERVED = 0xffe,
    AUX_CATU_PAGES = 256,
    AUX_CATU_PREVIOUS = 510, /* The indices of the links. */
    AUX_CATU_NEXT = 511,
};

static inline uint64_t aux_catu_address(uint64_t entry)
{
    return entry >> 12 << 12;
}
