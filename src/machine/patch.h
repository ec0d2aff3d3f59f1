/* The changes that a kernel makes to its own code: jump labels, static calls, ftrace, kprobes. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/table.h"
#include "base/vec.h"

enum {
    AUX_SITE_SIZE = 256,
    AUX_SITE_OVERHANG = 15, /* An instruction that starts in a site may end this far past it. */
};

struct aux_poke {
    uint64_t address;
    struct aux_bytes before, after;
    uint32_t epoch; /* The first in which `after` holds. */
};

/* An aligned stretch of addresses, and the pokes that reach its instructions, in time order. */
struct aux_patch_site {
    uint64_t start, end;
    AUX_VEC(struct aux_poke) pokes;
};

struct aux_site_entry {
    uint64_t end;
    struct aux_patch_site *site;
};

/* All zeros is an empty one. */
struct aux_patches {
    AUX_VEC(struct aux_site_entry) sites; /* The first `sorted` are by address. */
    size_t sorted;
    struct aux_table site_of_start;
    struct aux_arena arena;
};

/* The code at `address` once the first `done` pokes of its site have happened. */
struct aux_code_version {
    const struct aux_patch_site *site; /* NULL for code that is never patched. */
    uint64_t address;
    size_t done;
};

void aux_patches_deinit(struct aux_patches *patches);

/* Copies the bytes. False when memory runs out. */
AUX_MUST_USE bool aux_patches_add(struct aux_patches *patches, uint32_t epoch, uint64_t address,
                                  struct aux_bytes before, struct aux_bytes after);
void aux_patches_sort(struct aux_patches *patches);
/* Once they are sorted: the first site that ends after `address`, or NULL. */
const struct aux_patch_site *aux_patches_next(const struct aux_patches *patches, uint64_t address);

/* Turns `code`, a copy that was taken at any time, into the given version. */
void aux_patch_code(const struct aux_code_version *version, uint8_t *code, size_t size);
