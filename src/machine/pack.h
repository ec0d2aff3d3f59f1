/* A recording and the files that it needs, as one file. docs/finding-code.md gives the format. */
#pragma once

#include "base/text.h"
#include "machine/search.h"

enum {
    AUX_PACK_VERSION = 1,
    AUX_PACK_MOST_MEMBERS = 1 << 17,
};

/* The numbers are part of the format. */
enum aux_member_role {
    AUX_MEMBER_RECORDING = 1, /* The first member. Any others are the data.N of a directory. */
    AUX_MEMBER_CODE = 2,      /* A binary, a module, a vmlinux or a jitdump. */
    AUX_MEMBER_DEBUG = 3,
    AUX_MEMBER_PERF_MAP = 4,
    AUX_MEMBER_KALLSYMS = 5,
    AUX_MEMBER_MODULES = 6,
    AUX_MEMBER_KCORE = 7,      /* A segment of a saved kcore, mapped even if no record says so. */
    AUX_MEMBER_KCORE_PART = 8, /* Other kernel memory. */
    AUX_MEMBER_GUEST_CODE = 9, /* Empty. Stands for --guest-code. */
    AUX_MEMBER_SNAPSHOT = 10,  /* A file of a CoreSight snapshot. Then all members are. */
};

struct aux_member {
    enum aux_member_role role;
    int32_t owner; /* AUX_HOST, or a guest. */
    const char *path;
    struct aux_build_id build_id;
    uint64_t address; /* Of kernel memory. */
    struct aux_bytes bytes;
};

struct aux_members {
    struct aux_member *items;
    size_t count, capacity;
    struct aux_table by_name; /* Of the members that can be found: one more than their indexes. */
};

struct aux_pack {
    struct aux_bytes file;
    struct aux_members members;
};

/* Gives NULL and no error if `path` is anything but a regular file that starts as a pack does. */
AUX_MUST_USE struct aux_error *aux_pack_open(const char *path, struct aux_pack **result);
void aux_pack_close(struct aux_pack *pack);

/* The member of `role` for a file. NULL if there is none, or `pack` is NULL. */
const struct aux_member *aux_pack_find(const struct aux_pack *pack, enum aux_member_role role,
                                       const struct aux_wanted_file *wanted);

void aux_members_deinit(struct aux_members *members);
/* Appends a member for a file, unless `bytes` is empty. False when memory runs out. */
AUX_MUST_USE bool aux_members_add(struct aux_members *members, enum aux_member_role role,
                                  const struct aux_wanted_file *wanted, struct aux_bytes bytes);

AUX_MUST_USE struct aux_error *aux_pack_write(const struct aux_members *members,
                                              const struct aux_writer *writer);
