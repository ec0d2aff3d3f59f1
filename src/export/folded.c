#include "export/folded.h"

#include "export/digits.h"

enum {
    FLUSH_BYTES = 256 << 10,
    COUNT_BYTES = 24,
};

struct folder {
    const struct aux_profile *profile;
    struct aux_text names; /* Of all sites, each after a semicolon. */
    size_t *name_starts;   /* For each site, and one for the end. */
    uint32_t *ends;        /* For each node, the length of its stack. */
    struct aux_text stack, text;
};

/* A semicolon would split a name in two, and an empty name would be no frame. */
static void add_name(struct aux_text *text, const char *name)
{
    struct aux_text escaped = {0};
    aux_text_escape(&escaped, *name ? name : "[unknown]");
    for (const char *rest = aux_text_string(&escaped); *rest;) {
        const size_t length = strcspn(rest, ";");
        aux_text_append(text, rest, length);
        aux_text_add(text, rest[length] ? "\\x3b" : "");
        rest += length + !!rest[length];
    }
    text->failed |= escaped.failed;
    aux_text_deinit(&escaped);
}

static void list_names(struct folder *folder)
{
    for (size_t i = 0; i < folder->profile->sites.count; i++) {
        aux_text_add(&folder->names, ";");
        add_name(&folder->names, folder->profile->sites.items[i].name);
        folder->name_starts[i + 1] = folder->names.count;
    }
}

/* In preorder, the stack of a node's parent is the start of the last stack. */
static void climb_to(struct folder *folder, const struct aux_profile_node *node)
{
    if (node->parent == AUX_NO_NODE) {
        folder->stack.count = 0;
        add_name(&folder->stack, folder->profile->threads.items[node->site].name);
    } else {
        const size_t *start = &folder->name_starts[node->site];
        folder->stack.count = folder->ends[node->parent];
        aux_text_append(&folder->stack, aux_text_string(&folder->names) + start[0],
                        start[1] - start[0]);
    }
}

static void add_line(struct folder *folder, uint64_t instructions)
{
    char count[COUNT_BYTES] = " ";
    char *end = aux_put_decimal(count + 1, instructions, 0);
    *end++ = '\n';
    aux_text_append(&folder->text, aux_text_string(&folder->stack), folder->stack.count);
    aux_text_append(&folder->text, count, (size_t)(end - count));
}

static struct aux_error *fold(struct folder *folder, const struct aux_writer *writer)
{
    AUX_TRY_ALLOC(folder->name_starts && folder->ends);
    list_names(folder);
    AUX_TRY_ALLOC(!folder->names.failed);
    for (size_t i = 0; i < folder->profile->nodes.count; i++) {
        const struct aux_profile_node *node = &folder->profile->nodes.items[i];
        climb_to(folder, node);
        AUX_TRY_ALLOC(!folder->stack.failed && folder->stack.count < UINT32_MAX);
        folder->ends[i] = (uint32_t)folder->stack.count;
        if (node->self.instructions)
            add_line(folder, node->self.instructions);
        if (folder->text.count >= FLUSH_BYTES)
            AUX_TRY(aux_text_flush(&folder->text, writer));
    }
    return aux_text_flush(&folder->text, writer);
}

static struct aux_error *write_threads(const struct aux_profile *profile,
                                       const struct aux_writer *writer)
{
    struct folder folder = {
        .profile = profile,
        .name_starts = calloc(profile->sites.count + 1, sizeof *folder.name_starts),
        .ends = calloc(profile->nodes.count + 1, sizeof *folder.ends),
    };
    struct aux_error *error = fold(&folder, writer);
    aux_text_deinit(&folder.names);
    aux_text_deinit(&folder.stack);
    aux_text_deinit(&folder.text);
    free(folder.name_starts);
    free(folder.ends);
    return error;
}

/* A line does not tell threads of one name apart, so they are added up first. */
struct aux_error *aux_folded_write(const struct aux_profile *profile,
                                   const struct aux_writer *writer)
{
    if (profile->threads.count < 2)
        return write_threads(profile, writer);
    struct aux_profile_builder builder = {0};
    struct aux_profile joined = {0};
    struct aux_error *error =
        aux_profile_add(&builder, profile, true) && aux_profile_finish(&builder, &joined)
            ? write_threads(&joined, writer)
            : aux_error_memory();
    aux_profile_builder_deinit(&builder);
    aux_profile_deinit(&joined);
    return error;
}
