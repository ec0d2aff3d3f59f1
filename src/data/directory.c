#include "data/directory.h"

#include "base/file.h"
#include "base/text.h"
#include "data/limits.h"
#include "data/pass.h"
#include "data/warning.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>

enum {
    PIECE_SIZE = 32 << 10 /* In the file. A merge holds about a piece of each, unpacked. */
};

/* The versions of DIR_FORMAT. */
enum {
    ONLY_DATA,
    WITH_PARTS,
};

static int is_part(const struct dirent *entry)
{
    static const char prefix[] = "data.";
    if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
        return false;
    const char *number = entry->d_name + strlen(prefix);
    return *number && !number[strspn(number, "0123456789")];
}

static struct aux_error *add_part(struct aux_recording *recording, const char *name)
{
    struct aux_part part = {.name = aux_arena_strdup(&recording->arena, name)};
    AUX_TRY_ALLOC(part.name && AUX_RESERVE(&recording->parts, 1));
    struct aux_text path = {0};
    aux_text_printf(&path, "%s/%s", recording->directory, name);
    const char *string = aux_text_string(&path);
    struct aux_error *error = path.failed ? aux_error_memory() : aux_file_map(string, &part.bytes);
    aux_text_deinit(&path);
    recording->parts.items[recording->parts.count++] = part;
    recording->size += part.bytes.size;
    return error;
}

static struct aux_error *add_parts(struct aux_recording *recording)
{
    struct dirent **entries;
    const int count = scandir(recording->directory, &entries, is_part, versionsort);
    if (count < 0)
        return aux_error_system(errno, "cannot list %s", recording->directory);
    struct aux_error *error = aux_limit(recording, (size_t)count, AUX_MAX_PARTS, "data.N files");
    for (int i = 0; i < count; i++) {
        if (!error)
            error = add_part(recording, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return error;
}

/* A recorder that was killed has written parts, and no features. */
static uint64_t layout_version(const struct aux_recording *recording)
{
    AUX_EACH (section, &recording->features.sections)
        if (section->feature == AUX_FEATURE_DIR_FORMAT &&
            section->contents.size >= sizeof(uint64_t))
            return aux_load_le(section->contents.data, sizeof(uint64_t));
    return WITH_PARTS;
}

struct aux_error *aux_parts_open(struct aux_recording *recording)
{
    const uint64_t version = layout_version(recording);
    if (version == ONLY_DATA)
        return NULL;
    if (version != WITH_PARTS)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s has version %" PRIu64 " of perf's directory format, and only "
                                "0 and 1 are known: record again without --threads",
                                recording->name, version);
    if (recording->directory)
        AUX_TRY(add_parts(recording));
    if (recording->parts.count || !aux_header_has(&recording->header, AUX_FEATURE_DIR_FORMAT))
        return NULL;
    if (recording->directory)
        return aux_recording_warn(recording, "the directory has none of the data.N files that "
                                             "`perf record --threads` writes its samples to");
    return aux_error_create(AUX_ERROR_INPUT,
                            "%s is only the header of a `perf record --threads` recording: "
                            "name the directory that holds it",
                            recording->name);
}

static struct aux_pass start_pass(struct aux_recording *recording, const struct aux_part *part,
                                  aux_record_visitor *visit, void *self)
{
    return (struct aux_pass){recording, visit, self, part->bytes, .end = UINT64_MAX};
}

static bool has_more(const struct aux_pass *pass)
{
    return pass->offset < pass->file.size;
}

static struct aux_error *read_piece(struct aux_pass *pass, const struct aux_part *part)
{
    const uint64_t end = AUX_MIN(pass->offset + PIECE_SIZE, pass->file.size);
    struct aux_error *error = NULL;
    pass->recording->part_name = part->name;
    while (!error && pass->offset < end)
        error = aux_pass_step(pass, pass->end);
    if (!error && !has_more(pass))
        error = aux_pass_finish(pass);
    pass->recording->part_name = NULL;
    return error;
}

struct aux_error *aux_parts_read(struct aux_recording *recording, aux_record_visitor *visit,
                                 void *self)
{
    struct aux_error *error = NULL;
    AUX_EACH (part, &recording->parts) {
        struct aux_pass pass = start_pass(recording, part, visit, self);
        while (!error && has_more(&pass))
            error = read_piece(&pass, part);
        aux_pass_deinit(&pass);
    }
    return error;
}

/*
 * A file holds several rings in turn, so it is not in the order of time, and nothing in it says how
 * far from that it strays. A first pass finds out.
 */
struct lane {
    struct aux_pass pass;
    AUX_VEC(uint64_t) oldest; /* For each piece, the least time in it or in any after it. */
    size_t next;              /* The piece. */
};

static struct aux_error *note_time(void *self, const struct aux_record *record)
{
    uint64_t *oldest = self;
    if (record->origin.time)
        *oldest = AUX_MIN(*oldest, record->origin.time);
    return NULL;
}

static struct aux_error *survey(struct aux_recording *recording, const struct aux_part *part,
                                struct lane *lane)
{
    const size_t warning_count = recording->warnings.count;
    uint64_t oldest;
    struct aux_pass pass = start_pass(recording, part, note_time, &oldest);
    pass.survey = true;
    struct aux_error *error = NULL;
    while (!error && has_more(&pass)) {
        oldest = UINT64_MAX;
        error = read_piece(&pass, part);
        if (!error && !AUX_PUSH(&lane->oldest, oldest))
            error = aux_error_memory();
    }
    aux_pass_deinit(&pass);
    if (recording->mapped)
        aux_file_drop_pages(part->bytes);
    recording->warnings.count = warning_count; /* The second pass gives them again. */
    for (size_t i = lane->oldest.count; i > 1; i--)
        lane->oldest.items[i - 2] = AUX_MIN(lane->oldest.items[i - 2], lane->oldest.items[i - 1]);
    return error;
}

static uint64_t oldest_left(const struct lane *lane)
{
    return lane->oldest.items[lane->next];
}

static struct aux_error *merge_lanes(struct aux_recording *recording, struct lane *lanes,
                                     aux_settled_visitor *settle, void *self)
{
    for (;;) {
        struct lane *first = NULL;
        for (struct lane *lane = lanes; lane < lanes + recording->parts.count; lane++)
            if (lane->next < lane->oldest.count &&
                (!first || oldest_left(lane) < oldest_left(first)))
                first = lane;
        if (!first)
            return NULL;
        AUX_TRY(settle(self, oldest_left(first) - 1));
        AUX_TRY(read_piece(&first->pass, &recording->parts.items[first - lanes]));
        first->next++;
    }
}

struct aux_error *aux_parts_merge(struct aux_recording *recording, aux_record_visitor *visit,
                                  aux_settled_visitor *settle, void *self)
{
    if (!recording->parts.count)
        return NULL;
    struct lane *lanes = calloc(recording->parts.count, sizeof *lanes);
    AUX_TRY_ALLOC(lanes);
    struct aux_error *error = NULL;
    for (size_t i = 0; !error && i < recording->parts.count; i++) {
        lanes[i].pass = start_pass(recording, &recording->parts.items[i], visit, self);
        error = survey(recording, &recording->parts.items[i], &lanes[i]);
    }
    if (!error)
        error = merge_lanes(recording, lanes, settle, self);
    for (size_t i = 0; i < recording->parts.count; i++) {
        aux_pass_deinit(&lanes[i].pass);
        free(lanes[i].oldest.items);
    }
    free(lanes);
    return error;
}
