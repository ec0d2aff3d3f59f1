#include "shard/merge.h"

#include <unistd.h>

enum {
    MAX_LISTED = 10,
    MAX_FILES = 60000, /* Each stays mapped, and Linux allows a process 65,530 mappings. */
};

static bool has_same_command(const struct aux_shard_head *a, const struct aux_shard_head *b)
{
    bool same = a->content == b->content && a->command.count == b->command.count;
    for (size_t i = 0; same && i < a->command.count; i++)
        same = strcmp(a->command.items[i], b->command.items[i]) == 0;
    return same;
}

static void describe_command(struct aux_text *text, const struct aux_shard_head *head)
{
    AUX_EACH (word, &head->command)
        aux_text_printf(text, "%s%s", word == head->command.items ? "`" : " ", *word);
    aux_text_add(text, "`");
}

static void describe_selection(struct aux_text *text, const struct aux_shard_head *head)
{
    aux_text_add(text, *head->selection ? head->selection : "no filter");
}

static void describe_number(struct aux_text *text, const struct aux_shard_head *head)
{
    aux_text_printf(text, "shard %u/%u", head->number, head->count);
}

static void describe_trace(struct aux_text *text, const struct aux_shard_head *head)
{
    aux_text_printf(text, "%s, fingerprint %016llx", head->input,
                    (unsigned long long)head->fingerprint);
}

static void describe_writer(struct aux_text *text, const struct aux_shard_head *head)
{
    aux_text_printf(text, "auxtrace %s", head->writer);
}

/* A way in which two files do not belong together. */
struct difference {
    const char *what; /* NULL if there is none. */
    void (*describe)(struct aux_text *text, const struct aux_shard_head *head);
};

/* Another release may share out the work in another way, which a whole result does not show. */
static struct difference difference_of(const struct aux_shard_head *a,
                                       const struct aux_shard_head *b)
{
    if (!has_same_command(a, b))
        return (struct difference){"command", describe_command};
    if (strcmp(a->selection, b->selection) != 0)
        return (struct difference){"selection", describe_selection};
    if (a->count != b->count)
        return (struct difference){"number of shards", describe_number};
    if (a->count > 1 && a->fingerprint != b->fingerprint)
        return (struct difference){"trace", describe_trace};
    if (a->count > 1 && strcmp(a->writer, b->writer) != 0)
        return (struct difference){"release", describe_writer};
    return (struct difference){0};
}

/* The one that most agree with, by Boyer and Moore's vote, so that the odd one gets the blame. */
static const struct aux_shard_file *find_typical(const struct aux_shard_merge *merge)
{
    const struct aux_shard_file *typical = merge->files.items;
    size_t lead = 0;
    AUX_EACH (file, &merge->files) {
        typical = lead ? typical : file;
        lead = difference_of(&typical->head, &file->head).what ? lead - 1 : lead + 1;
    }
    return typical;
}

static struct aux_error *check_kin(const struct aux_shard_merge *merge)
{
    const struct aux_shard_file *typical = find_typical(merge);
    AUX_EACH (file, &merge->files) {
        const struct difference difference = difference_of(&file->head, &typical->head);
        if (!difference.what)
            continue;
        struct aux_text text = {0};
        aux_text_printf(&text, "%s is from another %s (", file->path, difference.what);
        difference.describe(&text, &file->head);
        aux_text_printf(&text, ") than %s (", typical->path);
        difference.describe(&text, &typical->head);
        aux_text_add(&text, ")");
        return aux_error_from_text(AUX_ERROR_INPUT, &text);
    }
    return NULL;
}

static int by_place(const void *a, const void *b)
{
    const struct aux_shard_file *first = a;
    const struct aux_shard_file *second = b;
    if (first->head.fingerprint != second->head.fingerprint)
        return AUX_COMPARE(first->head.fingerprint, second->head.fingerprint);
    return first->head.number != second->head.number
               ? AUX_COMPARE(first->head.number, second->head.number)
               : strcmp(first->path, second->path);
}

static struct aux_error *check_repeats(const struct aux_shard_merge *merge)
{
    for (const struct aux_shard_file *file = merge->files.items; file < &AUX_LAST(&merge->files);
         file++)
        if (file->head.fingerprint == file[1].head.fingerprint &&
            file->head.number == file[1].head.number)
            return aux_error_create(AUX_ERROR_INPUT, "%s repeats %s: both are shard %u/%u of %s",
                                    file[1].path, file->path, file->head.number, file->head.count,
                                    file->head.input);
    return NULL;
}

static struct aux_error *check_complete(const struct aux_shard_merge *merge)
{
    const struct aux_shard_head *head = &merge->files.items[0].head;
    if (merge->files.count >= head->count)
        return NULL;
    const size_t missing = head->count - merge->files.count;
    struct aux_text text = {0};
    aux_text_add(&text, missing > 1 ? "shards" : "shard");
    size_t found = 0, listed = 0;
    for (uint32_t number = 1; number <= head->count && listed < MAX_LISTED; number++)
        if (found < merge->files.count && merge->files.items[found].head.number == number)
            found++;
        else
            aux_text_printf(&text, "%s %u/%u", listed++ ? "," : "", number, head->count);
    if (listed < missing)
        aux_text_printf(&text, " and %zu more", missing - listed);
    aux_text_printf(&text, " of %s %s missing", head->input, missing > 1 ? "are" : "is");
    return aux_error_from_text(AUX_ERROR_INPUT, &text);
}

/* The shard's may be on another machine. */
static const char *choose_place(const char *given, const char *recorded)
{
    return given || access(recorded, R_OK) ? given : recorded;
}

static struct aux_error *prepare_search(struct aux_session *session,
                                        const struct aux_shard_head *head,
                                        struct aux_shard_places places)
{
    const char *pack = choose_place(places.pack, head->pack);
    if (pack && head->content == AUX_SHARD_EDGES)
        AUX_TRY(aux_pack_open(pack, &session->pack));
    if (places.pack && !session->pack && head->content == AUX_SHARD_EDGES)
        return aux_error_create(AUX_ERROR_INPUT, "%s is not a pack", pack);
    session->machine.catalog.search =
        (struct aux_search_path){.symfs = choose_place(places.symfs, head->symfs),
                                 .buildid_dir = choose_place(places.buildid_dir, head->buildid_dir),
                                 .pack = session->pack};
    return NULL;
}

static struct aux_error *add_up(struct aux_shard_merge *merge)
{
    const struct aux_shard_head *head = &merge->files.items[0].head;
    const size_t traces = merge->files.count / head->count;
    merge->sum.session.name = traces > 1 ? "the traces" : head->input;
    for (uint32_t i = 0; i < merge->files.count; i++) {
        const struct aux_shard_file *file = &merge->files.items[i];
        merge->strict |= !!(file->head.flags & AUX_SHARD_STRICT);
        AUX_TRY(aux_shard_file_add(file, i / head->count, traces, &merge->sum));
    }
    AUX_TRY_ALLOC(aux_shard_sum_finish(&merge->sum));
    return NULL;
}

struct aux_error *aux_shard_merge(struct aux_shard_merge *merge,
                                  const struct aux_shard_words *paths,
                                  struct aux_shard_places places)
{
    if (paths->count > MAX_FILES)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "there are more than %d files to merge, which is the limit",
                                MAX_FILES);
    AUX_EACH (path, paths) {
        AUX_TRY_ALLOC(AUX_PUSH(&merge->files, (struct aux_shard_file){0}));
        AUX_TRY(aux_shard_file_open(&AUX_LAST(&merge->files), *path));
    }
    AUX_TRY(check_kin(merge));
    AUX_SORT(&merge->files, by_place);
    AUX_TRY(check_repeats(merge));
    AUX_TRY(check_complete(merge));
    AUX_TRY(prepare_search(&merge->sum.session, &merge->files.items[0].head, places));
    return add_up(merge);
}

void aux_shard_merge_deinit(struct aux_shard_merge *merge)
{
    aux_shard_sum_deinit(&merge->sum);
    AUX_EACH (file, &merge->files)
        aux_shard_file_close(file);
    free(merge->files.items);
}
