#include "data/write_header.h"

enum {
    HOST_MACHINE = -1,
};

void aux_description_deinit(struct aux_data_description *description)
{
    AUX_EACH (event, &description->events) {
        aux_text_deinit(&event->attr);
        aux_text_deinit(&event->ids);
        aux_text_deinit(&event->name);
    }
    free(description->events.items);
    for (size_t i = 0; i < AUX_FEATURE_BITS; i++)
        aux_text_deinit(&description->features[i]);
}

struct aux_error *aux_description_add_event(struct aux_data_description *description,
                                            const struct aux_data_event *event)
{
    AUX_TRY_ALLOC(AUX_PUSH(&description->events, (struct aux_kept_event){0}));
    struct aux_kept_event *kept = &AUX_LAST(&description->events);
    aux_put_bytes(&kept->attr, event->attr);
    for (size_t i = 0; i < event->id_count; i++)
        aux_put_u64(&kept->ids, event->ids[i]);
    aux_put_name(&kept->name, event->name ? event->name : "");
    AUX_TRY_ALLOC(!kept->attr.failed && !kept->ids.failed && !kept->name.failed);
    return NULL;
}

struct aux_text *aux_description_feature(struct aux_data_description *description, unsigned feature)
{
    description->header.features[feature / 64] |= UINT64_C(1) << feature % 64;
    return &description->features[feature];
}

static void put_section(struct aux_text *bytes, struct aux_section section)
{
    aux_put_u64(bytes, section.offset);
    aux_put_u64(bytes, section.size);
}

void aux_put_file_header(struct aux_text *bytes, const struct aux_header *header)
{
    const bool finished = header->form == AUX_FORM_FILE;
    aux_text_add(bytes, "PERFILE2");
    aux_put_u64(bytes, AUX_FILE_HEADER_SIZE);
    aux_put_u64(bytes, header->attr_entry_size);
    put_section(bytes, header->attrs);
    put_section(bytes, header->data);
    put_section(bytes, (struct aux_section){.offset = finished ? 0 : AUX_HEADER_GROWING});
    for (size_t i = 0; i < AUX_COUNT(header->features); i++)
        aux_put_u64(bytes, finished ? header->features[i] : 0);
}

/* A list gives one size to all of its attrs. */
static uint32_t common_attr_size(const struct aux_data_description *description)
{
    size_t size = PERF_ATTR_SIZE_VER0;
    AUX_EACH (event, &description->events)
        size = AUX_MAX(size, event->attr.count);
    return (uint32_t)size;
}

static void put_attr(struct aux_text *bytes, const struct aux_kept_event *event, uint32_t size)
{
    const size_t start = bytes->count;
    aux_put_bytes(bytes, aux_text_bytes(&event->attr));
    aux_put_zeros(bytes, size - event->attr.count);
    if (!bytes->failed)
        memcpy(bytes->items + start + offsetof(struct perf_event_attr, size), &size, sizeof size);
}

void aux_put_events(struct aux_text *bytes, uint64_t offset,
                    struct aux_data_description *description)
{
    uint64_t ids = offset + bytes->count;
    AUX_EACH (event, &description->events)
        aux_put_bytes(bytes, aux_text_bytes(&event->ids));

    const uint32_t attr_size = common_attr_size(description);
    struct aux_header *header = &description->header;
    header->attr_entry_size = attr_size + AUX_SECTION_SIZE;
    header->attrs = (struct aux_section){offset + bytes->count,
                                         header->attr_entry_size * description->events.count};
    AUX_EACH (event, &description->events) {
        put_attr(bytes, event, attr_size);
        put_section(bytes, (struct aux_section){ids, event->ids.count});
        ids += event->ids.count;
    }
}

void aux_put_event_desc(struct aux_text *bytes, const struct aux_data_description *description)
{
    const uint32_t attr_size = common_attr_size(description);
    aux_put_u32(bytes, (uint32_t)description->events.count);
    aux_put_u32(bytes, attr_size);
    AUX_EACH (event, &description->events) {
        put_attr(bytes, event, attr_size);
        aux_put_u32(bytes, (uint32_t)(event->ids.count / sizeof(uint64_t)));
        aux_put_string(bytes, event->name.items);
        aux_put_bytes(bytes, aux_text_bytes(&event->ids));
    }
}

void aux_put_features(struct aux_text *bytes, uint64_t offset,
                      const struct aux_data_description *description)
{
    offset += bytes->count;
    for (unsigned i = 0; i < AUX_FEATURE_BITS; i++)
        offset += aux_header_has(&description->header, i) ? AUX_SECTION_SIZE : 0;
    for (unsigned i = 0; i < AUX_FEATURE_BITS; i++) {
        if (!aux_header_has(&description->header, i))
            continue;
        put_section(bytes, (struct aux_section){offset, description->features[i].count});
        offset += description->features[i].count;
    }
    for (unsigned i = 0; i < AUX_FEATURE_BITS; i++) {
        aux_put_bytes(bytes, aux_text_bytes(&description->features[i]));
        bytes->failed |= description->features[i].failed;
    }
}

void aux_put_build_id(struct aux_text *bytes, const char *path, const struct aux_build_id *id,
                      bool kernel)
{
    const uint16_t mode = kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    const size_t start =
        aux_put_record_start(bytes, AUX_RECORD_HEADER_BUILD_ID, mode | AUX_MISC_BUILD_ID_SIZE);
    aux_put_u32(bytes, (uint32_t)HOST_MACHINE);
    aux_put_bytes(bytes, (struct aux_bytes){id->bytes, id->size});
    aux_put_zeros(bytes, AUX_BUILD_ID_MAX - (size_t)id->size);
    aux_put_u32(bytes, id->size);
    aux_put_name(bytes, path);
    aux_put_record_end(bytes, start);
}
