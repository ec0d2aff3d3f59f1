#include "record/event.h"

#include "base/number.h"
#include "record/tracepoint.h"

#include <linux/hw_breakpoint.h>
#include <stdio.h>

enum {
    DEFAULT_FREQUENCY = 4000
};

static const struct {
    const char *name;
    uint32_t type, config;
} COUNTERS[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY},
};

static struct aux_error *set_action(struct perf_event_attr *attr, const char *name)
{
    static const char *const names[] = {"start-paused", "pause", "resume"};
    for (unsigned i = 0; i < AUX_COUNT(names); i++) {
        if (strcmp(name, names[i]) != 0)
            continue;
        const uint32_t action = 1U << i;
        memcpy((char *)attr + AUX_ACTION_OFFSET, &action, sizeof action);
        return NULL;
    }
    return aux_error_create(AUX_ERROR_USAGE,
                            "aux-action takes start-paused, pause or resume, and not \"%s\"", name);
}

/* The terms that any event takes. False for another. */
static bool set_common_term(struct perf_event_attr *attr, const char *name, uint64_t value)
{
    if (strcmp(name, "period") == 0 || strcmp(name, "freq") == 0) {
        attr->freq = *name == 'f';
        attr->sample_period = value;
    } else if (strcmp(name, "config") == 0) {
        attr->config = value;
    } else if (strcmp(name, "config1") == 0) {
        attr->config1 = value;
    } else if (strcmp(name, "config2") == 0) {
        attr->config2 = value;
    } else if (strcmp(name, "aux-output") == 0) {
        attr->aux_output = value != 0;
    } else if (strcmp(name, "aux-sample-size") == 0) {
        attr->aux_sample_size = (uint32_t)AUX_MIN(value, UINT32_MAX);
    } else {
        return false;
    }
    return true;
}

static struct aux_error *set_number(const struct aux_pmu *pmu, struct aux_planned_event *event,
                                    struct aux_event_term term)
{
    uint64_t value;
    if (!aux_parse_number(term.value, &value))
        return aux_error_create(AUX_ERROR_USAGE,
                                "the term %s takes a number of up to 64 bits, and not \"%s\"",
                                term.name, term.value);
    if (set_common_term(&event->attr, term.name, value))
        return NULL;
    if (!pmu)
        return aux_error_create(AUX_ERROR_USAGE,
                                "%s has no term \"%s\"; it takes period, freq, name, aux-action "
                                "and aux-sample-size",
                                event->name, term.name);
    return aux_pmu_set(pmu, &event->attr, term.name, value);
}

static struct aux_error *set_term(const struct aux_pmu *pmu, struct aux_planned_event *event,
                                  struct aux_event_term term)
{
    if (strcmp(term.name, "aux-action") == 0)
        return set_action(&event->attr, term.value);
    if (strcmp(term.name, "name") == 0) {
        event->name = term.value;
        return NULL;
    }
    if (pmu && strcmp(term.name, "@") == 0 && strcmp(pmu->name, "cs_etm") == 0)
        return NULL; /* Its tracer finds the sink. */

    char alias[AUX_LINE_SIZE], *at = alias;
    if (!pmu || !aux_read_line(alias, "%s/events/%s", pmu->folder, term.name))
        return set_number(pmu, event, term);
    for (char *value; (value = strsep(&at, ","));) {
        const char *name = strsep(&value, "=");
        AUX_TRY(set_number(pmu, event, (struct aux_event_term){name, value ? value : "1"}));
    }
    return NULL;
}

static struct aux_error *set_modifiers(struct perf_event_attr *attr, const char *modifiers)
{
    const char *other = modifiers + strspn(modifiers, "ukhIGHpDe");
    if (*other)
        return aux_error_create(AUX_ERROR_USAGE,
                                "the modifier %c is not supported; these are: u k h I G H p D e",
                                *other);
    if (strpbrk(modifiers, "ukh")) {
        attr->exclude_user = !strchr(modifiers, 'u');
        attr->exclude_kernel = !strchr(modifiers, 'k');
        attr->exclude_hv = !strchr(modifiers, 'h');
    }
    if (strpbrk(modifiers, "GH")) {
        attr->exclude_guest = !strchr(modifiers, 'G');
        attr->exclude_host = !strchr(modifiers, 'H');
    }
    attr->exclude_idle = strchr(modifiers, 'I') != NULL;
    attr->pinned = strchr(modifiers, 'D') != NULL;
    attr->exclusive = strchr(modifiers, 'e') != NULL;
    for (const char *at = modifiers; *at; at++)
        if (*at == 'p' && attr->precise_ip < 3)
            attr->precise_ip++;
    return NULL;
}

struct aux_error *aux_event_apply(const struct aux_event_spec *spec, const struct aux_pmu *pmu,
                                  struct aux_planned_event *event)
{
    event->name = spec->text;
    AUX_EACH (term, &spec->terms)
        AUX_TRY(set_term(pmu, event, *term));
    return set_modifiers(&event->attr, spec->modifiers);
}

/* Reads a number up to any of `ends`. */
static bool take_number(const char **at, const char *ends, __u64 *number)
{
    char word[32];
    const size_t length = strcspn(*at, ends);
    snprintf(word, sizeof word, "%.*s", (int)length, *at);
    *at += length;
    uint64_t value;
    const bool sound = aux_parse_number(word, &value) && length < sizeof word;
    *number = value;
    return sound;
}

/* mem:ADDRESS[/LENGTH][:rwx] */
static struct aux_error *resolve_breakpoint(const char *text, struct perf_event_attr *attr)
{
    const char *at = text + strlen("mem:");
    attr->type = PERF_TYPE_BREAKPOINT;
    bool sound = take_number(&at, "/:", &attr->bp_addr) && attr->bp_addr;
    if (*at == '/') {
        at++;
        sound &= take_number(&at, ":", &attr->bp_len);
    }
    const char *access = *at ? at + 1 : "rw";
    if (!sound || !*access || access[strspn(access, "rwx")])
        return aux_error_create(AUX_ERROR_USAGE,
                                "a breakpoint looks like mem:0x1000/8:w, and not \"%s\"", text);
    attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0U) |
                    (strchr(access, 'w') ? HW_BREAKPOINT_W : 0U) |
                    (strchr(access, 'x') ? HW_BREAKPOINT_X : 0U);
    if (!attr->bp_len)
        attr->bp_len = attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : 4;
    return NULL;
}

struct aux_error *aux_event_resolve(const struct aux_event_spec *spec,
                                    struct aux_planned_event *event)
{
    struct perf_event_attr *attr = &event->attr;
    if (strchr(spec->name, ':')) {
        attr->sample_period = 1;
        AUX_TRY(strncmp(spec->name, "mem:", 4) == 0 ? resolve_breakpoint(spec->name, attr)
                                                    : aux_tracepoint_resolve(spec->name, event));
        return aux_event_apply(spec, NULL, event);
    }
    const uint64_t fastest =
        aux_read_number(10, DEFAULT_FREQUENCY, "/proc/sys/kernel/perf_event_max_sample_rate");
    attr->freq = true;
    attr->sample_freq = AUX_MIN(fastest, (uint64_t)DEFAULT_FREQUENCY);
    for (size_t i = 0; i < AUX_COUNT(COUNTERS); i++) {
        if (strcmp(spec->name, COUNTERS[i].name) != 0)
            continue;
        attr->type = COUNTERS[i].type;
        attr->config = COUNTERS[i].config;
        return aux_event_apply(spec, NULL, event);
    }
    struct aux_pmu pmu;
    if (!aux_pmu_find(spec->name, &pmu))
        return aux_error_create(AUX_ERROR_USAGE,
                                "%s is neither an event that we know nor a PMU in "
                                "%s/bus/event_source/devices",
                                spec->name, aux_sysfs());
    attr->type = pmu.type;
    return aux_event_apply(spec, &pmu, event);
}
