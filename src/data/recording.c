#include "data/recording.h"

#include "base/file.h"
#include "data/attr.h"
#include "data/feature.h"
#include "data/tracepoint.h"
#include "data/warning.h"

#include <inttypes.h>
#include <stdio.h>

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

    char records[64] = "the records are whole";
    if (data_end > size)
        snprintf(records, sizeof records, "%" PRIu64 " bytes of records are lost", data_end - size);
    const char *features = "";
    if (loss.build_ids)
        features = "; build ids and features at its end are lost, so binaries may go unchecked";
    else if (loss.features)
        features = "; features at its end are lost";
    return aux_recording_warn(
        recording, "the file is truncated at offset %#zx: %s%s%s", size, records, features,
        events_lost ? "; the list of events is cut, so records may lack their times" : "");
}

static struct aux_error *read_description(struct aux_recording *recording)
{
    AUX_TRY(aux_header_parse(recording->name, recording->file, &recording->header));
    if (recording->header.form == AUX_FORM_PIPE)
        return NULL;
    AUX_TRY(aux_attrs_read(recording));
    if (recording->header.form == AUX_FORM_UNFINISHED)
        return aux_recording_warn(
            recording,
            "the header is unfinished, so the recorder was killed or "
            "still runs: the records are read to the end of the file, at "
            "offset %#zx, and the build ids and features of its end are missing",
            recording->file.size);
    struct aux_feature_loss loss;
    AUX_TRY(aux_features_read(recording, &loss));
    return warn_if_truncated(recording, loss);
}

struct aux_error *aux_recording_open_memory(const char *name, struct aux_bytes file,
                                            struct aux_recording **result)
{
    *result = NULL;
    struct aux_recording *recording = calloc(1, sizeof *recording);
    AUX_TRY_ALLOC(recording);
    recording->file = file;
    recording->name = aux_arena_strdup(&recording->arena, name);
    struct aux_error *error = recording->name ? read_description(recording) : aux_error_memory();
    if (error)
        aux_recording_close(recording);
    else
        *result = recording;
    return error;
}

struct aux_error *aux_recording_open(const char *path, struct aux_recording **result)
{
    *result = NULL;
    struct aux_bytes file;
    AUX_TRY(aux_file_map_input(path, &file));
    struct aux_error *error =
        aux_recording_open_memory(strcmp(path, "-") == 0 ? "standard input" : path, file, result);
    if (*result)
        (*result)->mapped = true;
    else
        aux_file_unmap(file);
    return error;
}

void aux_recording_close(struct aux_recording *recording)
{
    if (!recording)
        return;
    if (recording->mapped)
        aux_file_unmap(recording->file);
    free(recording->attrs.items);
    free(recording->features.build_ids.items);
    free(recording->features.marks.items);
    free(recording->warnings.items);
    free(recording->event_names.items);
    aux_table_deinit(&recording->attrs_by_id);
    aux_table_deinit(&recording->instances);
    aux_tracepoints_destroy(recording->tracepoints);
    aux_arena_deinit(&recording->arena);
    free(recording);
}

bool aux_recording_ready(const struct aux_recording *recording)
{
    return !recording->streaming;
}

void aux_recording_release(struct aux_recording *recording, struct aux_bytes trace)
{
    if (recording->mapped && aux_bytes_hold(recording->file, trace.data))
        aux_file_drop_pages(trace);
}
