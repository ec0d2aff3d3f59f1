#include "data/attr.h"

#include "data/event_name.h"
#include "data/limits.h"
#include "data/origin.h"
#include "data/swap.h"
#include "data/tracepoint.h"
#include "data/warning.h"

/* The size that an attr gives itself. The first version left it zero. */
static size_t declared_size(struct aux_cursor attr)
{
    aux_cursor_take(&attr, offsetof(struct perf_event_attr, size));
    const uint32_t size = aux_cursor_u32(&attr);
    return size ? size : PERF_ATTR_SIZE_VER0;
}

static struct aux_error *set_name(struct aux_recording *recording, struct aux_attr *attr,
                                  const char *name, bool from_file)
{
    const char *copy = aux_arena_strdup(&recording->arena, name);
    AUX_TRY_ALLOC(copy);
    attr->name = copy;
    attr->named = from_file;
    return NULL;
}

static struct aux_error *give_first_name(struct aux_recording *recording, size_t index)
{
    struct aux_attr *attr = recording->attrs.items[index];
    if (index < recording->event_names.count)
        return set_name(recording, attr, recording->event_names.items[index], true);
    struct aux_text name = {0};
    aux_event_name(&attr->attr, &name);
    const char *string = aux_text_string(&name);
    struct aux_error *error =
        name.failed ? aux_error_memory() : set_name(recording, attr, string, false);
    aux_text_deinit(&name);
    return error;
}

static struct aux_error *add_attr(struct aux_recording *recording, struct aux_bytes bytes,
                                  struct aux_bytes ids, bool big_endian_ids)
{
    const size_t index = recording->attrs.count;
    AUX_TRY(aux_limit(recording, index + 1, AUX_MAX_EVENTS, "events"));
    struct aux_attr *attr = aux_arena_alloc(&recording->arena, sizeof *attr);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are indeed pointers. */
    AUX_TRY_ALLOC(attr && AUX_PUSH(&recording->attrs, attr));
    memcpy(&attr->attr, bytes.data, AUX_MIN(bytes.size, sizeof attr->attr));
    attr->bytes = bytes;
    AUX_TRY_ALLOC(aux_recording_copy(recording, &attr->bytes));
    AUX_TRY(give_first_name(recording, index));
    AUX_TRY(aux_tracepoint_bind(recording, attr));
    recording->mixed_layouts |= !aux_same_origin_layout(attr, recording->attrs.items[0]);

    uint64_t *copy = aux_arena_alloc(&recording->arena, ids.size);
    AUX_TRY_ALLOC(copy);
    attr->ids = (struct aux_bytes){(const uint8_t *)copy, aux_word_count(ids) * sizeof *copy};
    for (size_t i = 0; i < aux_word_count(ids); i++) {
        copy[i] = big_endian_ids ? __builtin_bswap64(aux_word_at(ids, i)) : aux_word_at(ids, i);
        AUX_TRY_ALLOC(aux_table_put(&recording->attrs_by_id, copy[i], attr));
    }
    return NULL;
}

struct aux_error *aux_attrs_read(struct aux_recording *recording)
{
    const struct aux_header *header = &recording->header;
    struct aux_cursor cursor = aux_cursor_over(aux_section_bytes(header->attrs, recording->file));
    /* Lists that overlapped could make the work grow with the square of the file's size. */
    size_t room_for_ids = recording->file.size;
    while (aux_cursor_left(&cursor) >= header->attr_entry_size) {
        struct aux_bytes attr =
            aux_cursor_take(&cursor, header->attr_entry_size - AUX_SECTION_SIZE);
        if (header->big_endian) {
            uint8_t *copy = aux_recording_copy(recording, &attr);
            AUX_TRY_ALLOC(copy);
            aux_swap_attr(copy, attr.size);
        }
        const size_t size = declared_size(aux_cursor_over(attr));
        attr.size = AUX_MIN(attr.size, AUX_MAX(size, PERF_ATTR_SIZE_VER0));

        const uint64_t offset = header->attrs.offset + cursor.position;
        const struct aux_section section = aux_section_read(&cursor, header->big_endian);
        struct aux_bytes ids = aux_section_bytes(section, recording->file);
        if (ids.size < section.size || ids.size > room_for_ids) {
            AUX_TRY(aux_recording_tolerate(recording, aux_damage("it does not fit in the file"),
                                           "event id", "list", offset));
            ids.size = 0;
        }
        room_for_ids -= ids.size;
        AUX_TRY(add_attr(recording, attr, ids, header->big_endian));
    }
    return NULL;
}

const struct aux_attr *aux_attr_of_type(const struct aux_recording *recording, uint64_t pmu_type)
{
    AUX_EACH (attr, &recording->attrs)
        if ((*attr)->attr.type == pmu_type)
            return *attr;
    return NULL;
}

struct aux_attr *aux_attr_find(const struct aux_recording *recording, uint64_t id)
{
    if (recording->attrs.count == 1 || (recording->attrs.count && !id))
        return recording->attrs.items[0];
    return aux_table_get(&recording->attrs_by_id, id);
}

struct aux_error *aux_attr_name(struct aux_recording *recording, size_t index, const char *name)
{
    /* A pipe that `perf inject` made into a file can have its features twice. */
    if (index < recording->event_names.count)
        return NULL;
    const char *copy = aux_arena_strdup(&recording->arena, name);
    AUX_TRY_ALLOC(copy && AUX_PUSH(&recording->event_names, copy));
    if (index < recording->attrs.count && !recording->attrs.items[index]->named)
        return set_name(recording, recording->attrs.items[index], name, true);
    return NULL;
}

struct aux_error *aux_attr_read_record(struct aux_recording *recording, struct aux_cursor *body)
{
    const struct aux_bytes attr = aux_cursor_take(body, declared_size(*body));
    if (attr.size < PERF_ATTR_SIZE_VER0)
        return aux_damage("the size of its attr is impossible");
    return add_attr(recording, attr, aux_cursor_take(body, aux_cursor_left(body)), false);
}

static struct aux_error *read_mark(struct aux_recording *recording, struct aux_cursor *body)
{
    struct aux_mark mark;
    aux_cursor_u64(body); /* The event's id. */
    mark.time = aux_cursor_u64(body);
    mark.duration = aux_cursor_u64(body);
    mark.pid = (int32_t)aux_cursor_u32(body);
    mark.tid = (int32_t)aux_cursor_u32(body);
    mark.cause = aux_cursor_u32(body);
    mark.signal = aux_cursor_u32(body);
    if (body->overrun)
        return aux_damage("it is too short");
    AUX_TRY_ALLOC(AUX_PUSH(&recording->features.marks, mark));
    return NULL;
}

struct aux_error *aux_attr_read_update(struct aux_recording *recording, struct aux_cursor *body)
{
    const uint64_t type = aux_cursor_u64(body);
    recording->features.virtual_clock |= type == AUX_NOTE_VIRTUAL_CLOCK;
    if (type == AUX_NOTE_MARK)
        return read_mark(recording, body);
    if (type != AUX_EVENT_UPDATE_NAME)
        return NULL;
    struct aux_attr *attr = aux_attr_find(recording, aux_cursor_u64(body));
    const char *name = aux_cursor_string(body);
    if (body->overrun)
        return aux_damage("its name has no end");
    return attr ? set_name(recording, attr, name, true) : NULL;
}

/* Old pipes name an event by its config alone, and leave out the NUL of a name that fills up. */
struct aux_error *aux_attr_read_event_type(struct aux_recording *recording, struct aux_cursor *body)
{
    AUX_TRY(aux_limit(recording, ++recording->event_types, AUX_MAX_EVENTS, "events"));
    const uint64_t config = aux_cursor_u64(body);
    char name[64 + 1] = "";
    const struct aux_bytes text =
        aux_cursor_take(body, AUX_MIN(aux_cursor_left(body), sizeof name - 1));
    if (!text.data)
        return aux_damage("it is too short");
    memcpy(name, text.data, text.size);
    AUX_EACH (attr, &recording->attrs)
        if ((*attr)->attr.config == config && !(*attr)->named)
            return set_name(recording, *attr, name, true);
    return NULL;
}

/* After the entries, a file with guests has two more words for each. */
struct aux_error *aux_attr_read_index(struct aux_recording *recording, struct aux_cursor *body)
{
    const uint64_t count = aux_cursor_u64(body);
    struct aux_cursor entries =
        aux_cursor_over(aux_cursor_take_array(body, count, 4 * sizeof(uint64_t)));
    if (body->overrun)
        return aux_damage("it is too short for its entries");
    struct aux_cursor guests =
        aux_cursor_over(aux_cursor_take_array(body, count, 2 * sizeof(uint64_t)));
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t id = aux_cursor_u64(&entries);
        struct aux_instance *instance = aux_table_get(&recording->instances, id);
        if (!instance)
            instance = aux_arena_alloc(&recording->arena, sizeof *instance);
        AUX_TRY_ALLOC(instance && aux_table_put(&recording->instances, id, instance));
        instance->queue = (uint32_t)aux_cursor_u64(&entries);
        instance->cpu = (int32_t)aux_cursor_u64(&entries);
        AUX_TRY(aux_limit_cpus(recording, instance->cpu));
        instance->tid = (int32_t)aux_cursor_u64(&entries);
        instance->machine_pid = (int32_t)aux_cursor_u64(&guests);
        const int32_t vcpu = (int32_t)aux_cursor_u64(&guests);
        instance->vcpu = instance->machine_pid ? vcpu : -1;
    }
    return NULL;
}
