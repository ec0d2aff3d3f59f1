#include "record/preamble.h"

#include "data/header.h"
#include "record/system.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    IDS_PER_RECORD = 1024,
    FACT_SIZE = 256
};

static struct aux_error *set_feature(struct aux_data_writer *writer, unsigned feature,
                                     struct aux_text *bytes)
{
    struct aux_error *error = bytes->failed
                                  ? aux_error_memory()
                                  : aux_data_set_feature(writer, feature, aux_text_bytes(bytes));
    aux_text_deinit(bytes);
    return error;
}

static struct aux_error *write_body(struct aux_data_writer *writer, uint32_t type,
                                    struct aux_text *body)
{
    struct aux_error *error =
        body->failed ? aux_error_memory() : aux_data_write(writer, type, 0, aux_text_bytes(body));
    aux_text_deinit(body);
    return error;
}

static struct aux_error *set_string(struct aux_data_writer *writer, unsigned feature,
                                    const char *string)
{
    if (!*string)
        return NULL;
    struct aux_text bytes = {0};
    aux_put_string(&bytes, string);
    return set_feature(writer, feature, &bytes);
}

/* The value of the first line of /proc/cpuinfo with that key, or "". */
static const char *cpu_fact(const char *cpuinfo, const char *key, char fact[FACT_SIZE])
{
    *fact = '\0';
    for (const char *at = cpuinfo; !*fact && (at = strstr(at, key));) {
        at += strlen(key);
        sscanf(at, "%*[\t]: %255[^\n]", fact);
    }
    return fact;
}

static struct aux_error *describe_cpu(struct aux_data_writer *writer, const struct aux_unit *unit)
{
    struct aux_text text = {0};
    aux_read_file(&text, "/proc/cpuinfo");
    const char *cpuinfo = aux_text_string(&text);
    char facts[5][FACT_SIZE], cpuid[AUX_LINE_SIZE];
    cpu_fact(cpuinfo, "model name", facts[4]);
    if (*cpu_fact(cpuinfo, "vendor_id", facts[0]))
        snprintf(cpuid, sizeof cpuid, "%s,%s,%s,%s", facts[0],
                 cpu_fact(cpuinfo, "cpu family", facts[1]), cpu_fact(cpuinfo, "model", facts[2]),
                 cpu_fact(cpuinfo, "stepping", facts[3]));
    else
        aux_read_line(cpuid, "%s/devices/system/cpu/cpu0/regs/identification/midr_el1",
                      aux_sysfs());
    aux_text_deinit(&text);

    AUX_TRY(set_string(writer, AUX_FEATURE_CPUID, unit->cpuid ? unit->cpuid : cpuid));
    AUX_TRY(set_string(writer, AUX_FEATURE_CPUDESC,
                       unit->cpu_description ? unit->cpu_description : facts[4]));
    struct aux_text counts = {0};
    const uint32_t count = unit->cpu_count;
    aux_put_u32(&counts, count ? count : (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
    aux_put_u32(&counts, count ? count : (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    return set_feature(writer, AUX_FEATURE_NRCPUS, &counts);
}

static struct aux_error *describe_run(struct aux_data_writer *writer, const struct aux_unit *unit,
                                      char *const *command_line)
{
    struct utsname system = {0};
    uname(&system);
    AUX_TRY(set_string(writer, AUX_FEATURE_HOSTNAME, system.nodename));
    AUX_TRY(set_string(writer, AUX_FEATURE_OSRELEASE, system.release));
    AUX_TRY(set_string(writer, AUX_FEATURE_VERSION, "auxtrace " AUX_VERSION));
    AUX_TRY(set_string(writer, AUX_FEATURE_ARCH, unit->arch ? unit->arch : system.machine));
    if (!command_line)
        return NULL;
    uint32_t count = 0;
    while (command_line[count])
        count++;
    struct aux_text bytes = {0};
    aux_put_u32(&bytes, count);
    for (uint32_t i = 0; i < count; i++)
        aux_put_string(&bytes, command_line[i]);
    return set_feature(writer, AUX_FEATURE_CMDLINE, &bytes);
}

static struct aux_error *add_event(struct aux_data_writer *writer,
                                   const struct aux_unit_event *event)
{
    uint64_t *ids = calloc(event->ids.count + 1, sizeof *ids);
    AUX_TRY_ALLOC(ids);
    for (size_t i = 0; i < event->ids.count; i++)
        ids[i] = event->ids.items[i].id;
    struct perf_event_attr attr = event->attr;
    attr.size = sizeof attr;
    struct aux_error *error = aux_data_add_event(
        writer, &(struct aux_data_event){
                    {(const uint8_t *)&attr, sizeof attr}, event->name, ids, event->ids.count});
    free(ids);
    return error;
}

static struct aux_error *write_id_index(struct aux_data_writer *writer,
                                        const struct aux_unit_event *event)
{
    for (size_t first = 0; first < event->ids.count; first += IDS_PER_RECORD) {
        const size_t count = AUX_MIN(event->ids.count - first, (size_t)IDS_PER_RECORD);
        struct aux_text body = {0};
        aux_put_u64(&body, count);
        for (size_t i = first; i < first + count; i++) {
            const struct aux_event_id *id = &event->ids.items[i];
            aux_put_u64(&body, id->id);
            aux_put_u64(&body, id->queue);
            aux_put_u64(&body, (uint64_t)id->cpu);
            aux_put_u64(&body, (uint64_t)id->tid);
        }
        AUX_TRY(write_body(writer, AUX_RECORD_ID_INDEX, &body));
    }
    return NULL;
}

static struct aux_error *write_timebase(struct aux_data_writer *writer,
                                        const struct aux_timebase *timebase)
{
    struct aux_text body = {0};
    aux_put_u64(&body, timebase->shift);
    aux_put_u64(&body, timebase->mult);
    aux_put_u64(&body, timebase->zero);
    aux_put_u64(&body, timebase->cycles);
    aux_put_u64(&body, timebase->mask);
    /* A byte each for cap_user_time_zero and cap_user_time_short. */
    aux_put_u64(&body, timebase->mask ? 0x101 : 0x001);
    return write_body(writer, AUX_RECORD_TIME_CONV, &body);
}

struct aux_error *aux_write_note(struct aux_data_writer *writer, uint64_t type,
                                 struct aux_bytes contents)
{
    struct aux_text body = {0};
    aux_put_u64(&body, type);
    aux_put_u64(&body, 0);
    aux_put_bytes(&body, contents);
    return write_body(writer, AUX_RECORD_EVENT_UPDATE, &body);
}

struct aux_error *aux_write_preamble(struct aux_data_writer *writer, const struct aux_unit *unit,
                                     char *const *command_line)
{
    AUX_EACH (event, &unit->events)
        AUX_TRY(add_event(writer, event));
    AUX_TRY(describe_run(writer, unit, command_line));
    AUX_TRY(describe_cpu(writer, unit));
    if (unit->tracing_data.size)
        AUX_TRY(aux_data_write_tracing_data(writer, unit->tracing_data));
    if (unit->virtual_clock)
        AUX_TRY(aux_write_note(writer, AUX_NOTE_VIRTUAL_CLOCK, (struct aux_bytes){0}));
    if (unit->timebase.mult)
        AUX_TRY(write_timebase(writer, &unit->timebase));
    AUX_EACH (event, &unit->events)
        AUX_TRY(write_id_index(writer, event));
    if (unit->kernel_build_id.size)
        AUX_TRY(aux_data_add_build_id(writer, "[kernel.kallsyms]", &unit->kernel_build_id, true));
    if (!unit->trace_type)
        return NULL;
    struct aux_text body = {0};
    aux_put_u64(&body, unit->trace_type);
    aux_put_bytes(&body, unit->trace_info);
    return write_body(writer, AUX_RECORD_AUXTRACE_INFO, &body);
}
