#include "record/pmu.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>

/* Where a term lies in an attr. Its bits need not be next to one another. */
struct field {
    size_t offset;
    uint64_t mask;
};

bool aux_pmu_find(const char *name, struct aux_pmu *pmu)
{
    static const char *const suffixes[] = {"", "_0"};
    for (size_t i = 0; i < AUX_COUNT(suffixes); i++) {
        snprintf(pmu->name, sizeof pmu->name, "%s%s", name, suffixes[i]);
        snprintf(pmu->folder, sizeof pmu->folder, "%s/bus/event_source/devices/%s", aux_sysfs(),
                 pmu->name);
        pmu->type = (uint32_t)aux_pmu_number(pmu, "type", 10, UINT32_MAX);
        if (pmu->type != UINT32_MAX)
            return true;
    }
    return false;
}

uint64_t aux_pmu_number(const struct aux_pmu *pmu, const char *file, int base, uint64_t fallback)
{
    return aux_read_number(base, fallback, "%s/%s", pmu->folder, file);
}

/* Reads a format such as "config1:0-3,7". */
static struct field find_field(const struct aux_pmu *pmu, const char *term)
{
    char line[AUX_LINE_SIZE], *at = line;
    aux_read_line(line, "%s/format/%s", pmu->folder, term);
    const char *word = strsep(&at, ":");
    struct field field = {offsetof(struct perf_event_attr, config), 0};
    if (strcmp(word, "config1") == 0)
        field.offset = offsetof(struct perf_event_attr, config1);
    else if (strcmp(word, "config2") == 0)
        field.offset = offsetof(struct perf_event_attr, config2);
    else if (strcmp(word, "config") != 0)
        return field;
    for (char *range; (range = strsep(&at, ","));) {
        const uint64_t first = strtoull(range, &range, 10);
        const uint64_t last = *range == '-' ? strtoull(range + 1, NULL, 10) : first;
        for (uint64_t bit = first; bit <= last && bit < 64; bit++)
            field.mask |= UINT64_C(1) << bit;
    }
    return field;
}

uint64_t aux_pmu_mask(const struct aux_pmu *pmu, const char *term)
{
    return find_field(pmu, term).mask;
}

uint64_t aux_pmu_get(const struct aux_pmu *pmu, const struct perf_event_attr *attr,
                     const char *term)
{
    const struct field field = find_field(pmu, term);
    uint64_t word, value = 0;
    memcpy(&word, (const char *)attr + field.offset, sizeof word);
    for (uint64_t rest = field.mask, bit = 1; rest; rest &= rest - 1, bit <<= 1)
        value |= word & rest & -rest ? bit : 0;
    return value;
}

static int is_visible(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

static struct aux_error *refuse_term(const struct aux_pmu *pmu, const char *term)
{
    char folder[PATH_MAX + 8];
    snprintf(folder, sizeof folder, "%s/format", pmu->folder);
    struct dirent **entries = NULL;
    struct aux_text list = {0};
    const int count = scandir(folder, &entries, is_visible, alphasort);
    for (int i = 0; i < count; i++) {
        if (aux_pmu_mask(pmu, entries[i]->d_name))
            aux_text_printf(&list, "%s, ", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    struct aux_error *error =
        aux_error_create(AUX_ERROR_USAGE, "%s has no term \"%s\"; it takes %speriod, freq and name",
                         pmu->name, term, aux_text_string(&list));
    aux_text_deinit(&list);
    return error;
}

struct aux_error *aux_pmu_set(const struct aux_pmu *pmu, struct perf_event_attr *attr,
                              const char *term, uint64_t value)
{
    const struct field field = find_field(pmu, term);
    if (!field.mask)
        return refuse_term(pmu, term);
    const uint64_t largest = UINT64_MAX >> (64 - __builtin_popcountll(field.mask));
    if (value > largest)
        return aux_error_create(AUX_ERROR_USAGE, "the term %s of %s is at most %" PRIu64, term,
                                pmu->name, largest);
    uint64_t word;
    memcpy(&word, (char *)attr + field.offset, sizeof word);
    word &= ~field.mask;
    for (uint64_t rest = field.mask; rest; rest &= rest - 1, value >>= 1)
        word |= value & 1 ? rest & -rest : 0;
    memcpy((char *)attr + field.offset, &word, sizeof word);
    return NULL;
}

void aux_pmu_prefer(const struct aux_pmu *pmu, struct perf_event_attr *attr, const char *term,
                    uint64_t value)
{
    aux_error_destroy(aux_pmu_set(pmu, attr, term, value));
}
