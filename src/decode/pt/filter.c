#include "decode/pt/filter.h"

enum {
    MAX_RANGES = 64 /* A trace unit has at most four, and a direct branch may be held to each. */
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool read_number(const char **text, uint64_t *number)
{
    char *end;
    *number = strtoull(*text, &end, 0);
    const bool found = end != *text;
    *text = skip_blanks(end);
    return found;
}

static bool read_mark(const char **text, char mark)
{
    if (**text != mark)
        return false;
    *text = skip_blanks(*text + 1);
    return true;
}

static bool read_action(const char **text, bool *stops)
{
    static const struct {
        const char *name;
        bool stops;
    } actions[] = {{"filter", false}, {"start", false}, {"stop", true}, {"tracestop", true}};
    for (size_t i = 0; i < AUX_COUNT(actions); i++) {
        const size_t length = strlen(actions[i].name);
        if (strncmp(*text, actions[i].name, length) == 0) {
            *text += length;
            *stops = actions[i].stops;
            return true;
        }
    }
    return false;
}

struct aux_error *aux_pt_filter_init(struct aux_pt_filter *filter, const char *text)
{
    for (const char *at = skip_blanks(text); *at; read_mark(&at, ',')) {
        if (filter->ranges.count == MAX_RANGES)
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "there are more than %d address filters, which is the limit",
                                    MAX_RANGES);
        struct aux_pt_range range = {0};
        if (!read_action(&at, &range.stops) || !read_number(&at, &range.start) ||
            (read_mark(&at, '/') && !read_number(&at, &range.size)))
            return aux_error_create(AUX_ERROR_USAGE,
                                    "cannot read the address filter \"%s\": it should look like "
                                    "\"filter 0x1000/0x80\" or \"filter 0x1000/0x80@/bin/ls\"",
                                    text);
        if (read_mark(&at, '@')) {
            const size_t length = strcspn(at, ", \t\r\n");
            char *path = aux_arena_alloc(&filter->arena, length + 1);
            AUX_TRY_ALLOC(path);
            range.path = memcpy(path, at, length);
            at = skip_blanks(at + length);
        }
        AUX_TRY_ALLOC(AUX_PUSH(&filter->ranges, range));
    }
    return NULL;
}

void aux_pt_filter_deinit(struct aux_pt_filter *filter)
{
    free(filter->ranges.items);
    aux_arena_deinit(&filter->arena);
}

static bool range_holds(const struct aux_pt_range *range, const struct aux_mapping *mapping,
                        uint64_t ip)
{
    if (!range->path)
        return ip - range->start < range->size;
    return mapping && strcmp(aux_binary_path(mapping->region->binary), range->path) == 0 &&
           ip - mapping->start + mapping->region->file_offset - range->start < range->size;
}

bool aux_pt_filter_excludes(const struct aux_pt_filter *filter, const struct aux_view *view,
                            uint64_t ip)
{
    if (!filter->ranges.count)
        return false;
    const struct aux_mapping *mapping = aux_view_find(view, ip);
    bool limited = false;
    bool inside = false;
    AUX_EACH (range, &filter->ranges) {
        const bool holds = range_holds(range, mapping, ip);
        if (range->stops && holds)
            return true;
        limited |= !range->stops;
        inside |= holds;
    }
    return limited && !inside;
}
