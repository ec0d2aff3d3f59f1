#include "data/recording.h"

#include "base/file.h"
#include "base/text.h"
#include "data/attr.h"
#include "data/directory.h"
#include "data/feature.h"
#include "data/foreign.h"
#include "data/limits.h"
#include "data/pass.h"
#include "data/pipe.h"
#include "data/tracepoint.h"
#include "data/warning.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct field {
    const char *name;
    uint64_t offset;
};

/* The first of the fields that point past the end of the file. */
static struct field field_past_end(const struct aux_recording *recording,
                                   struct aux_feature_loss loss)
{
    if (aux_section_end(recording->header.data) > recording->file.size)
        return (struct field){"size of the records", AUX_HEADER_AT_DATA_SIZE};
    if (loss.entry)
        return (struct field){"entry of the feature table", loss.entry};
    if (loss.features)
        return (struct field){"list of features", AUX_HEADER_AT_FEATURES};
    return (struct field){"size of the list of events", AUX_HEADER_AT_ATTRS_SIZE};
}

/* The header says how long the file should be, so one warning can say all that a cut took. */
static struct aux_error *warn_if_truncated(struct aux_recording *recording,
                                           struct aux_feature_loss loss)
{
    const size_t size = recording->file.size;
    const uint64_t data_end = aux_section_end(recording->header.data);
    /* `perf inject` can put the events after the features. */
    const bool events_lost = aux_section_end(recording->header.attrs) > size;
    if (data_end <= size && !loss.features && !events_lost)
        return NULL;

    recording->cut_short = true;
    char records[64] = "the records are whole";
    if (data_end > size)
        snprintf(records, sizeof records, "%" PRIu64 " bytes of records are lost", data_end - size);
    const char *features = "";
    if (loss.build_ids)
        features = "; some features are lost, with the build ids, so binaries may go unchecked";
    else if (loss.features)
        features = "; some features are lost";
    const struct field field = field_past_end(recording, loss);
    return aux_recording_warn(
        recording,
        "the %s, at offset %#" PRIx64
        ", points past the end of the file, which is damaged or truncated at offset %#zx: %s%s%s",
        field.name, field.offset, size, records, features,
        events_lost ? "; the list of events is cut, so records may lack their times" : "");
}

/* A cut that took all the events has nearly always taken something before them too. */
static struct aux_error *check_events(const struct aux_recording *recording, bool cut_earlier)
{
    if (cut_earlier || recording->header.attrs.offset <= recording->file.size)
        return NULL;
    return aux_header_points_past(recording->name, "events' descriptions", AUX_HEADER_AT_ATTRS,
                                  recording->file.size);
}

static struct aux_error *read_sections(struct aux_recording *recording)
{
    AUX_TRY(aux_attrs_read(recording));
    recording->cut_short = recording->header.form == AUX_FORM_UNFINISHED;
    if (recording->cut_short) {
        AUX_TRY(check_events(recording, false));
        return aux_recording_warn(
            recording,
            "the header is unfinished, so the recorder was killed or "
            "still runs: the records are read to the end of the file, at "
            "offset %#zx, and the build ids and features of its end are missing",
            recording->file.size);
    }
    struct aux_feature_loss loss;
    AUX_TRY(aux_features_read(recording, &loss));
    AUX_TRY(check_events(recording, loss.features || aux_section_end(recording->header.data) >
                                                         recording->file.size));
    return warn_if_truncated(recording, loss);
}

static struct aux_error *read_description(struct aux_recording *recording)
{
    AUX_TRY(aux_header_parse(recording->name, recording->file, &recording->header));
    recording->size += recording->file.size;
    AUX_TRY(aux_limit(recording, recording->parts.count, AUX_MAX_PARTS, "data.N files"));
    if (recording->header.form != AUX_FORM_PIPE)
        AUX_TRY(read_sections(recording));
    return aux_parts_open(recording);
}

static struct aux_error *read_pipe(struct aux_recording *recording, int descriptor)
{
    AUX_TRY(aux_pipe_create(descriptor, recording->name, &recording->pipe));
    AUX_TRY(aux_pipe_wait(recording->pipe, AUX_PIPE_HEADER_SIZE));
    const struct aux_bytes start = aux_pipe_bytes(recording->pipe);
    recording->streaming = aux_starts_as_pipe_form(start);
    if (recording->streaming)
        return aux_header_parse(recording->name, start, &recording->header);
    const uint64_t size = aux_starts_as_perf_data(start) ? UINT64_MAX : AUX_FOREIGN_SEARCH_SIZE;
    AUX_TRY(aux_pipe_spool(recording->pipe, size, &recording->file));
    return read_description(recording);
}

static struct aux_error *read_descriptor(struct aux_recording *recording, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status))
        return aux_error_system(errno, "cannot read %s", recording->name);
    if (!S_ISREG(status.st_mode) || lseek(descriptor, 0, SEEK_CUR) != 0)
        return read_pipe(recording, descriptor);
    AUX_TRY(aux_file_map_descriptor(descriptor, recording->name, &recording->file));
    recording->mapped = true;
    return read_description(recording);
}

static struct aux_error *read_directory(struct aux_recording *recording)
{
    recording->directory = recording->name;
    struct aux_text text = {0};
    aux_text_printf(&text, "%s/data", recording->directory);
    const char *path = aux_text_string(&text);
    struct aux_error *error =
        text.failed ? aux_error_memory() : aux_file_map(path, &recording->file);
    aux_text_deinit(&text);
    if (error && error->errnum == ENOENT) {
        aux_error_destroy(error);
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is a directory with no file `data` in it: name a perf.data "
                                "file, or a directory that `perf record` wrote",
                                recording->name);
    }
    AUX_TRY(error);
    recording->mapped = true;
    return read_description(recording);
}

static struct aux_error *read_path(struct aux_recording *recording)
{
    struct stat status;
    if (stat(recording->name, &status) == 0 && S_ISDIR(status.st_mode))
        return read_directory(recording);
    int descriptor;
    AUX_TRY(aux_file_open_input(recording->name, &descriptor));
    struct aux_error *error = read_descriptor(recording, descriptor);
    close(descriptor);
    return error;
}

/* NULL when memory runs out. */
static struct aux_recording *create(const char *name)
{
    struct aux_recording *recording = calloc(1, sizeof *recording);
    if (recording && (recording->name = aux_arena_strdup(&recording->arena, name)))
        return recording;
    free(recording);
    return NULL;
}

static struct aux_error *keep_unless(struct aux_error *error, struct aux_recording **result)
{
    if (error) {
        aux_recording_close(*result);
        *result = NULL;
    }
    return error;
}

struct aux_error *aux_recording_open_memory(const char *name, struct aux_bytes file,
                                            struct aux_recording **result)
{
    AUX_TRY_ALLOC(*result = create(name));
    (*result)->file = file;
    return keep_unless(read_description(*result), result);
}

struct aux_error *aux_recording_open_parts(const char *name, struct aux_bytes file,
                                           const struct aux_part *parts, size_t count,
                                           struct aux_recording **result)
{
    AUX_TRY_ALLOC(*result = create(name));
    (*result)->file = file;
    for (size_t i = 0; i < count; i++) {
        if (!AUX_PUSH(&(*result)->parts, parts[i]))
            return keep_unless(aux_error_memory(), result);
        (*result)->size += parts[i].bytes.size;
    }
    return keep_unless(read_description(*result), result);
}

struct aux_error *aux_recording_open_descriptor(const char *name, int descriptor,
                                                struct aux_recording **result)
{
    AUX_TRY_ALLOC(*result = create(name));
    return keep_unless(read_descriptor(*result, descriptor), result);
}

struct aux_error *aux_recording_open(const char *path, struct aux_recording **result)
{
    if (strcmp(path, "-") == 0)
        return aux_recording_open_descriptor("standard input", STDIN_FILENO, result);
    AUX_TRY_ALLOC(*result = create(path));
    return keep_unless(read_path(*result), result);
}

void aux_recording_close(struct aux_recording *recording)
{
    if (!recording)
        return;
    if (recording->mapped)
        aux_file_unmap(recording->file);
    if (recording->directory)
        AUX_EACH (part, &recording->parts)
            aux_file_unmap(part->bytes);
    aux_pipe_destroy(recording->pipe);
    free(recording->parts.items);
    free(recording->features.sections.items);
    free(recording->attrs.items);
    free(recording->features.build_ids.items);
    free(recording->features.marks.items);
    free(recording->warnings.items);
    free(recording->event_names.items);
    aux_table_deinit(&recording->attrs_by_id);
    aux_table_deinit(&recording->instances);
    aux_table_deinit(&recording->high_cpus);
    aux_tracepoints_destroy(recording->tracepoints);
    aux_arena_deinit(&recording->arena);
    free(recording);
}

struct aux_error *aux_recording_read(struct aux_recording *recording, aux_record_visitor *visit,
                                     void *self)
{
    AUX_TRY(aux_pass_main(recording, visit, self));
    return aux_parts_read(recording, visit, self);
}

bool aux_recording_ready(const struct aux_recording *recording)
{
    if (!recording->streaming)
        return true;
    const struct aux_bytes arrived = aux_pipe_bytes(recording->pipe);
    struct aux_frame frame;
    return aux_frame_read(arrived, recording->header.big_endian, &frame) ||
           frame.size <= arrived.size || aux_pipe_readable(recording->pipe);
}

void aux_recording_release(struct aux_recording *recording, struct aux_bytes trace)
{
    if (recording->streaming)
        aux_spool_release(&recording->pipe->spool, trace);
    else
        aux_recording_evict(recording, trace);
}

void aux_recording_evict(struct aux_recording *recording, struct aux_bytes trace)
{
    if (recording->streaming)
        aux_spool_evict(&recording->pipe->spool, trace);
    else if ((recording->mapped || recording->pipe) && aux_bytes_hold(recording->file, trace.data))
        aux_file_drop_pages(trace);
}

uint8_t *aux_recording_copy(struct aux_recording *recording, struct aux_bytes *bytes)
{
    uint8_t *copy = aux_arena_alloc(&recording->arena, bytes->size);
    if (copy)
        bytes->data = memcpy(copy, bytes->data, bytes->size);
    return copy;
}
