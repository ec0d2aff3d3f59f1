/*
 * A call tree for each thread, as plain data that needs no session. Its order is canonical: it
 * depends on what the profile holds, and not on how that was gathered.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "base/vec.h"

#define AUX_NO_NODE UINT32_MAX

enum aux_profile_kind {
    AUX_PROFILE_CALLED,
    AUX_PROFILE_INLINED,
    AUX_PROFILE_AWAY, /* No code, but time out of sight, such as "[syscall]". */
};

/* A function or, in a profile by lines, one line of it. */
struct aux_profile_site {
    const char *name, *binary;
    const char *file; /* "" if it is not known. */
    unsigned line;
    enum aux_profile_kind kind;
};

struct aux_profile_thread {
    int32_t pid, tid; /* Both -1 where the trace names no thread. */
    uint64_t rank;    /* Orders those with the same ids. */
    const char *name; /* Its last comm, or else the name of its queue. */
    uint32_t root;    /* Its node, which has no cost of its own. */
};

struct aux_cost {
    uint64_t instructions;
    uint64_t time; /* Nanoseconds. */
};

/* One distinct stack. */
struct aux_profile_node {
    uint32_t parent; /* AUX_NO_NODE in a root. */
    uint32_t site;   /* In a root, its thread. */
    struct aux_cost self;
    uint64_t calls;
};

/* All zeros is an empty one. */
struct aux_profile {
    AUX_VEC(struct aux_profile_site) sites;     /* By binary, name, file, line and kind. */
    AUX_VEC(struct aux_profile_thread) threads; /* By ids, rank and name; the threadless last. */
    AUX_VEC(struct aux_profile_node) nodes;     /* In preorder, with siblings by `site`. */
    struct aux_arena strings;
};

void aux_profile_deinit(struct aux_profile *profile);
struct aux_cost aux_profile_total(const struct aux_profile *profile);

static inline void aux_cost_add(struct aux_cost *sum, struct aux_cost cost)
{
    sum->instructions += cost.instructions;
    sum->time += cost.time;
}

/* A profile that is being gathered, and is in no order yet. All zeros is an empty one. */
struct aux_profile_builder {
    struct aux_profile profile;
    struct aux_table index_of_site, index_of_thread; /* By a hash, or the next free number. */
    /* The nodes but for roots, by parent and site. Each is 0, or a node and a tag above `bits`. */
    uint32_t *slots;
    unsigned bits;
    struct aux_arena indices;
};

void aux_profile_builder_deinit(struct aux_profile_builder *builder);

/* Each finds its index, or adds it with copies of the strings. AUX_NO_NODE for no memory. */
uint32_t aux_profile_site(struct aux_profile_builder *builder, struct aux_profile_site site);
/* Gives its root. */
uint32_t aux_profile_thread(struct aux_profile_builder *builder, struct aux_profile_thread thread);
uint32_t aux_profile_child(struct aux_profile_builder *builder, uint32_t parent, uint32_t site);

/*
 * Adds all of `other`. Threads are joined if they are equal or, `by_name`, if their names are, and
 * then they lose their ids. False when memory runs out.
 */
AUX_MUST_USE bool aux_profile_add(struct aux_profile_builder *builder,
                                  const struct aux_profile *other, bool by_name);
/* Moves the result to the empty `profile`. The builder is then only fit to be deinitialised. */
AUX_MUST_USE bool aux_profile_finish(struct aux_profile_builder *builder,
                                     struct aux_profile *profile);
