#include "data/feature.h"

#include "base/text.h"
#include "data/attr.h"
#include "data/parse.h"
#include "data/sample.h"
#include "data/swap.h"
#include "data/tracepoint.h"
#include "data/warning.h"

/* A length, then that many bytes, which hold the string and its NUL. */
static const char *take_string(struct aux_cursor *cursor)
{
    struct aux_cursor padded = aux_cursor_over(aux_cursor_take(cursor, aux_cursor_u32(cursor)));
    const char *string = aux_cursor_string(&padded);
    cursor->overrun |= padded.overrun;
    return string;
}

static struct aux_error *keep_string(struct aux_recording *recording, const char *string,
                                     const char **field)
{
    *field = aux_arena_strdup(&recording->arena, string);
    return *field ? NULL : aux_error_memory();
}

static struct aux_error *read_string(struct aux_recording *recording, struct aux_cursor *cursor,
                                     const char **field)
{
    const char *string = take_string(cursor);
    return cursor->overrun ? NULL : keep_string(recording, string, field);
}

static struct aux_error *read_command(struct aux_recording *recording, struct aux_cursor *cursor)
{
    struct aux_text text = {0};
    const uint32_t count = aux_cursor_u32(cursor);
    for (uint32_t i = 0; i < count && !cursor->overrun; i++)
        aux_text_printf(&text, "%s%s", i ? " " : "", take_string(cursor));
    const char *command = aux_text_string(&text);
    struct aux_error *error = text.failed ? aux_error_memory() : NULL;
    if (!error && !cursor->overrun)
        error = keep_string(recording, command, &recording->features.command);
    aux_text_deinit(&text);
    return error;
}

static struct aux_error *read_event_names(struct aux_recording *recording,
                                          struct aux_cursor *cursor)
{
    const uint32_t count = aux_cursor_u32(cursor);
    const uint32_t attr_size = aux_cursor_u32(cursor);
    for (uint32_t i = 0; i < count; i++) {
        aux_cursor_take(cursor, attr_size);
        const uint32_t id_count = aux_cursor_u32(cursor);
        const char *name = take_string(cursor);
        aux_cursor_take_array(cursor, id_count, sizeof(uint64_t));
        if (cursor->overrun)
            break;
        AUX_TRY(aux_attr_name(recording, i, name));
    }
    return NULL;
}

static void share_branch_counters(struct aux_attr *const *members, size_t count)
{
    uint64_t types = 0;
    for (size_t i = 0; i < count; i++)
        types |= members[i]->attr.branch_sample_type;
    for (size_t i = 0; i < count; i++)
        members[i]->in_counter_group = types & AUX_SAMPLE_BRANCH_COUNTERS;
}

/* Each group is a run of the events, and starts after the one before. */
static void read_groups(struct aux_recording *recording, struct aux_cursor *cursor)
{
    if (recording->grouped)
        return;
    recording->grouped = true;
    size_t end = 0;
    for (uint32_t left = aux_cursor_u32(cursor); left; left--) {
        take_string(cursor);
        const size_t leader = aux_cursor_u32(cursor);
        const size_t count = aux_cursor_u32(cursor);
        if (cursor->overrun || leader < end || leader >= recording->attrs.count)
            return;
        end = AUX_MIN(leader + count, recording->attrs.count);
        share_branch_counters(recording->attrs.items + leader, end - leader);
    }
}

static void read_sample_times(struct aux_features *features, struct aux_cursor *cursor)
{
    const uint64_t first = aux_cursor_u64(cursor);
    features->last_sample_time = aux_cursor_u64(cursor);
    features->first_sample_time = cursor->overrun ? 0 : first;
}

static struct aux_error *read_build_id(struct aux_recording *recording, uint16_t misc,
                                       struct aux_bytes bytes)
{
    struct aux_cursor body = aux_cursor_over(bytes);
    const int32_t pid = (int32_t)aux_cursor_u32(&body);
    const struct aux_bytes id = aux_cursor_take(&body, AUX_BUILD_ID_MAX);
    const uint8_t size = aux_cursor_u8(&body);
    aux_cursor_take(&body, 3);
    const char *path = aux_cursor_string(&body);
    if (body.overrun)
        return aux_damage("a path has no end");

    struct aux_named_build_id entry = {0};
    if (!aux_build_id_set(&entry.id, id, misc & AUX_MISC_BUILD_ID_SIZE ? size : id.size))
        return aux_damage("a build id is too long");
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    entry.owner = aux_misc_is_guest(misc) ? AUX_MAX(pid, 0) : -1;
    entry.kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL;
    AUX_TRY(keep_string(recording, path, &entry.path));
    AUX_TRY_ALLOC(AUX_PUSH(&recording->features.build_ids, entry));
    return NULL;
}

struct aux_error *aux_feature_read_build_ids(struct aux_recording *recording,
                                             struct aux_cursor *cursor)
{
    while (aux_cursor_left(cursor)) {
        const struct perf_event_header header = aux_record_header_read(cursor);
        const struct aux_bytes body = aux_cursor_take(cursor, header.size - sizeof header);
        if (cursor->overrun)
            return aux_damage("the size of an entry is impossible");
        AUX_TRY(read_build_id(recording, header.misc, body));
    }
    return NULL;
}

/* A feature that is too short leaves an overrun, and nothing of the item that it ends in. */
static struct aux_error *read_fields(struct aux_recording *recording, uint64_t feature,
                                     struct aux_cursor *cursor)
{
    struct aux_features *features = &recording->features;
    switch (feature) {
    case AUX_FEATURE_TRACING_DATA:
        return aux_tracepoints_read(recording, aux_cursor_take(cursor, aux_cursor_left(cursor)));
    case AUX_FEATURE_BUILD_ID:
        return aux_feature_read_build_ids(recording, cursor);
    case AUX_FEATURE_HOSTNAME:
        return read_string(recording, cursor, &features->hostname);
    case AUX_FEATURE_OSRELEASE:
        return read_string(recording, cursor, &features->os_release);
    case AUX_FEATURE_VERSION:
        return read_string(recording, cursor, &features->perf_version);
    case AUX_FEATURE_ARCH:
        return read_string(recording, cursor, &features->arch);
    case AUX_FEATURE_CPUDESC:
        return read_string(recording, cursor, &features->cpu_description);
    case AUX_FEATURE_CPUID:
        return read_string(recording, cursor, &features->cpuid);
    case AUX_FEATURE_CMDLINE:
        return read_command(recording, cursor);
    case AUX_FEATURE_EVENT_DESC:
        return read_event_names(recording, cursor);
    case AUX_FEATURE_NRCPUS: /* Those present, then those online. */
        features->cpu_count = aux_cursor_u32(cursor);
        return NULL;
    case AUX_FEATURE_GROUP_DESC:
        read_groups(recording, cursor);
        return NULL;
    case AUX_FEATURE_SAMPLE_TIME:
        read_sample_times(features, cursor);
        return NULL;
    default:
        return NULL;
    }
}

static struct aux_error *read_feature(struct aux_recording *recording, uint64_t feature,
                                      struct aux_cursor *cursor)
{
    /* perf writes an empty feature for what it could not find out. */
    if (!aux_cursor_left(cursor))
        return NULL;
    AUX_TRY(read_fields(recording, feature, cursor));
    return cursor->overrun ? aux_damage("it is too short for its contents") : NULL;
}

struct aux_error *aux_feature_read_record(struct aux_recording *recording, struct aux_cursor *body)
{
    const uint64_t feature = aux_cursor_u64(body);
    return body->overrun ? aux_damage("it is too short") : read_feature(recording, feature, body);
}

static struct aux_error *read_section(struct aux_recording *recording, unsigned feature,
                                      struct aux_section section)
{
    static const char *const names[] = {
        [AUX_FEATURE_TRACING_DATA] = "TRACING_DATA",
        [AUX_FEATURE_BUILD_ID] = "BUILD_ID",
        [AUX_FEATURE_HOSTNAME] = "HOSTNAME",
        [AUX_FEATURE_OSRELEASE] = "OSRELEASE",
        [AUX_FEATURE_VERSION] = "VERSION",
        [AUX_FEATURE_ARCH] = "ARCH",
        [AUX_FEATURE_NRCPUS] = "NRCPUS",
        [AUX_FEATURE_CPUDESC] = "CPUDESC",
        [AUX_FEATURE_CPUID] = "CPUID",
        [AUX_FEATURE_CMDLINE] = "CMDLINE",
        [AUX_FEATURE_EVENT_DESC] = "EVENT_DESC",
        [AUX_FEATURE_GROUP_DESC] = "GROUP_DESC",
        [AUX_FEATURE_SAMPLE_TIME] = "SAMPLE_TIME",
    };
    if (feature == AUX_FEATURE_AUXTRACE)
        recording->buffer_index = section;
    struct aux_bytes contents = aux_section_bytes(section, recording->file);
    if (recording->header.big_endian) {
        uint8_t *copy = aux_recording_copy(recording, &contents);
        AUX_TRY_ALLOC(copy);
        if (!aux_swap_feature(feature, copy, contents.size))
            return NULL;
    }
    if (contents.size == section.size)
        AUX_TRY_ALLOC(AUX_PUSH(&recording->features.sections,
                               (struct aux_feature_section){feature, contents}));
    if (feature >= AUX_COUNT(names) || !names[feature])
        return NULL;

    struct aux_cursor cursor = aux_cursor_over(contents);
    struct aux_error *error = read_feature(recording, feature, &cursor);
    if (error && error->code == AUX_ERROR_INPUT && cursor.bytes.size < section.size) {
        aux_error_destroy(error); /* The warning that the file is truncated covers it. */
        return NULL;
    }
    return aux_recording_tolerate(recording, error, names[feature], "feature", section.offset);
}

struct aux_error *aux_features_read(struct aux_recording *recording, struct aux_feature_loss *loss)
{
    const struct aux_section after_data = {aux_section_end(recording->header.data), UINT64_MAX};
    struct aux_cursor table = aux_cursor_over(aux_section_bytes(after_data, recording->file));
    /* Sections that overlapped could each be copied. One damaged entry must not cost the rest. */
    uint64_t room = 2 * (uint64_t)recording->file.size;
    *loss = (struct aux_feature_loss){0};
    for (unsigned feature = 0; feature < AUX_FEATURE_BITS; feature++) {
        if (!aux_header_has(&recording->header, feature))
            continue;
        const uint64_t entry = after_data.offset + table.position;
        const struct aux_section section = aux_section_read(&table, recording->header.big_endian);
        if (table.overrun || aux_section_end(section) > recording->file.size) {
            if (!loss->features && !table.overrun)
                loss->entry = entry;
            loss->features = true;
            loss->build_ids |= feature == AUX_FEATURE_BUILD_ID;
        }
        const size_t size = aux_section_bytes(section, recording->file).size;
        if (size > room) {
            AUX_TRY(aux_recording_tolerate(recording, aux_damage("it overlaps the others"),
                                           "feature table's", "entry", entry));
        } else if (!table.overrun) {
            room -= size;
            AUX_TRY(read_section(recording, feature, section));
        }
    }
    return NULL;
}
