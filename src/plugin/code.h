/*
 * What a decoder will believe about this process's code. Whatever is about to run is checked
 * against that, and any news is logged: a file's mapping, or else the code itself.
 */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "data/build_id.h"
#include "plugin/log.h"

struct aux_code_region {
    uint64_t start, end, offset;
    const char *path; /* NULL if no file backs it. */
    struct aux_build_id id;
    uint64_t version; /* Of the file that had that id. */
    uint64_t serial;
    bool logged;
};

/* All zeros is an empty one. One thread at a time. */
struct aux_code_map {
    AUX_VEC(struct aux_code_region) regions;
    struct aux_table pages; /* By number. */
    struct aux_arena arena;
    uint64_t serial;
};

/* Something new was mapped there. */
void aux_code_forget(struct aux_code_map *map, uint64_t start, uint64_t end);
/* The AUX_PLACE_ bits of an address. */
uint16_t aux_code_places(struct aux_code_map *map, const struct aux_journals *shared,
                         uint64_t address);
/* `size` is at most AUX_EVENT_DATA. True if there was news. */
bool aux_code_announce(struct aux_code_map *map, struct aux_log *log, uint64_t address,
                       const uint8_t *code, size_t size);
