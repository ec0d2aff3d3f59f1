#include "export/fields.h"

#include "base/nearest.h"
#include "synth/attrs.h"

enum {
    SYNTHETIC = PERF_TYPE_BREAKPOINT + 1, /* The types before it are numbered as perf's. */
    OTHER,
    PLACE = AUX_FIELD_IP | AUX_FIELD_SYM | AUX_FIELD_SYMOFF | AUX_FIELD_DSO,
};

/* In the order of their bits. */
static const char *const names[] = {
    "comm",          "pid",      "tid",        "cpu",        "time",        "period",
    "event",         "flags",    "ip",         "addr",       "sym",         "symoff",
    "dso",           "insn",     "insnlen",    "disasm",     "callindent",  "synth",
    "trace",         "brstack",  "brstacksym", "brstackoff", "brstackinsn", "brstackinsnlen",
    "brstackdisasm", "dsoff",    "srcline",    "ipc",        "machine_pid", "vcpu",
    "weight",        "data_src", "phys_addr"};

static const char *const type_names[] = {
    [PERF_TYPE_HARDWARE] = "hw", [PERF_TYPE_SOFTWARE] = "sw",      [PERF_TYPE_TRACEPOINT] = "trace",
    [PERF_TYPE_RAW] = "raw",     [PERF_TYPE_BREAKPOINT] = "break", [SYNTHETIC] = "synth"};

static const char separators[] = ", ";

/* -1 if it is not in the list. */
static int index_of(const char *const *list, size_t count, const char *name, size_t length)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] && strlen(list[i]) == length && memcmp(list[i], name, length) == 0)
            return (int)i;
    return -1;
}

static bool is_sign(char letter)
{
    return letter == '+' || letter == '-';
}

static struct aux_error *refuse_field(const char *name, size_t length)
{
    char *wanted = strndup(name, length);
    AUX_TRY_ALLOC(wanted);
    struct aux_nearest nearest = {.wanted = wanted};
    struct aux_text cure = {0};
    for (size_t i = 0; i < AUX_COUNT(names); i++)
        cure.failed |= !aux_nearest_offer(&nearest, names[i]);
    if (!aux_nearest_suggest(&nearest, &cure))
        aux_text_add(&cure, "; --help lists those that are");
    struct aux_error *error =
        cure.failed ? aux_error_memory()
                    : aux_error_create(AUX_ERROR_USAGE, "-F: the field \"%s\" is not supported%s",
                                       wanted, aux_text_string(&cure));
    aux_text_deinit(&cure);
    aux_nearest_deinit(&nearest);
    free(wanted);
    return error;
}

static struct aux_error *parse_list(const char *list, struct aux_field_changes *changes)
{
    const char *at = list + strspn(list, separators);
    const bool relative = is_sign(*at);
    if (!relative)
        *changes = (struct aux_field_changes){.removed = UINT64_MAX};
    while (*at) {
        if (is_sign(*at) != relative)
            return aux_error_create(AUX_ERROR_USAGE,
                                    "-F %s: put + or - before every field, or before none", list);
        const bool removes = *at == '-';
        at += relative;
        const size_t length = strcspn(at, separators);
        const int bit = index_of(names, AUX_COUNT(names), at, length);
        if (bit < 0)
            return refuse_field(at, length);
        const uint64_t field = UINT64_C(1) << bit;
        changes->added = removes ? changes->added & ~field : changes->added | field;
        changes->removed |= field;
        changes->declined |= removes ? field : 0;
        at += length + strspn(at + length, separators);
    }
    return NULL;
}

struct aux_error *aux_fields_parse(const char *text, struct aux_field_request *request)
{
    const char *colon = strchr(text, ':');
    if (colon) {
        const int type = index_of(type_names, AUX_COUNT(type_names), text, (size_t)(colon - text));
        return type >= 0
                   ? parse_list(colon + 1, &request->by_type[type])
                   : aux_error_create(AUX_ERROR_USAGE,
                                      "-F %s: the types are hw, sw, trace, raw, break and synth",
                                      text);
    }
    if (!text[strspn(text, separators)])
        return aux_error_create(AUX_ERROR_USAGE, "-F needs at least one field");
    for (size_t type = 0; type < AUX_FIELD_TYPES; type++)
        AUX_TRY(parse_list(text, &request->by_type[type]));
    return NULL;
}

static unsigned type_of(const struct perf_event_attr *attr)
{
    return attr->type == AUX_TYPE_SYNTHETIC ? SYNTHETIC
           : attr->type < SYNTHETIC         ? attr->type
                                            : OTHER;
}

/* Like perf, leaves out the columns that the samples cannot fill. */
static uint64_t default_fields(const struct perf_event_attr *attr, bool has_chain)
{
    static const struct {
        uint64_t sampled;
        uint64_t fields;
    } needs[] = {
        {PERF_SAMPLE_TID, AUX_FIELD_COMM | AUX_FIELD_TID},
        {PERF_SAMPLE_CPU, AUX_FIELD_CPU},
        {PERF_SAMPLE_TIME, AUX_FIELD_TIME},
        {PERF_SAMPLE_IP, PLACE},
        {PERF_SAMPLE_ADDR, AUX_FIELD_ADDR},
        {PERF_SAMPLE_WEIGHT_TYPE, AUX_FIELD_WEIGHT},
    };
    uint64_t fields = AUX_FIELD_EVENT;
    for (size_t i = 0; i < AUX_COUNT(needs); i++)
        fields |= attr->sample_type & needs[i].sampled ? needs[i].fields : 0;
    const unsigned type = type_of(attr);
    if (type != PERF_TYPE_RAW)
        fields &= ~(uint64_t)(AUX_FIELD_WEIGHT | (aux_is_branch_event(attr) ? 0 : AUX_FIELD_ADDR));
    if (type == PERF_TYPE_TRACEPOINT)
        return (fields & ~(uint64_t)(has_chain ? 0 : PLACE)) | AUX_FIELD_TRACE;
    return fields | (type == SYNTHETIC ? AUX_FIELD_SYNTH : AUX_FIELD_PERIOD);
}

uint64_t aux_fields_of(const struct aux_field_request *request, const struct perf_event_attr *attr,
                       bool has_chain)
{
    const struct aux_field_changes changes = request->by_type[type_of(attr)];
    /* Once -F names a field but `flags`, perf shows a target or a tracepoint's chain if asked. */
    const bool chosen = changes.removed & ~(uint64_t)AUX_FIELD_FLAGS;
    uint64_t fields = default_fields(attr, has_chain && !chosen);
    if (chosen && aux_is_branch_event(attr))
        fields &= ~(uint64_t)AUX_FIELD_ADDR;
    fields = (fields & ~changes.removed) | changes.added;
    return fields | (fields & AUX_FIELD_DSOFF ? AUX_FIELD_DSO : 0);
}

void aux_fields_show_chains(struct aux_field_request *request)
{
    struct aux_field_changes *changes = &request->by_type[PERF_TYPE_HARDWARE];
    changes->added |= (AUX_FIELD_IP | AUX_FIELD_SYM) & ~changes->declined;
}

bool aux_fields_have(const struct aux_field_request *request, enum aux_field field)
{
    for (size_t type = 0; type < AUX_FIELD_TYPES; type++)
        if (request->by_type[type].added & field)
            return true;
    return false;
}
