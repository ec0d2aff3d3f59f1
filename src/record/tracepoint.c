#include "record/tracepoint.h"

#include <errno.h>
#include <unistd.h>

static bool read_tracefs(struct aux_text *text, const char *tracepoint, const char *file)
{
    const int system = (int)strcspn(tracepoint, ":");
    return aux_read_file(text, "%s/kernel/tracing/events/%.*s/%s/%s", aux_sysfs(), system,
                         tracepoint, tracepoint + system + (tracepoint[system] != '\0'), file);
}

struct aux_error *aux_tracepoint_resolve(const char *name, struct aux_planned_event *event)
{
    struct aux_text id = {0};
    const bool found = read_tracefs(&id, name, "id");
    const int cause = errno;
    event->tracepoint = name;
    event->attr.type = PERF_TYPE_TRACEPOINT;
    event->attr.config = strtoull(aux_text_string(&id), NULL, 10);
    event->attr.sample_type = PERF_SAMPLE_RAW;
    aux_text_deinit(&id);
    if (found)
        return NULL;
    return aux_error_create(AUX_ERROR_UNSUPPORTED, "cannot find the tracepoint %s: %s", name,
                            cause == EACCES
                                ? "tracefs is closed to this user, so run as root"
                                : "/sys/kernel/tracing/available_events lists them, once tracefs "
                                  "is mounted there");
}

static void put_tracefs_file(struct aux_text *bytes, const char *tracepoint, const char *file)
{
    struct aux_text text = {0};
    read_tracefs(&text, tracepoint, file);
    aux_put_u64(bytes, text.count);
    aux_put_bytes(bytes, aux_text_bytes(&text));
    bytes->failed |= text.failed;
    aux_text_deinit(&text);
}

/* The layout is that of trace-cmd.dat.v6(5), as far as its command lines. */
void aux_put_tracing_data(struct aux_text *bytes, const struct aux_plan *plan)
{
    static const char *const headers[] = {"header_page", "header_event"};
    static const char magic[] = "\027\010Dtracing0.6";
    static const char machine[] = {__BYTE_ORDER == __BIG_ENDIAN, sizeof(long)};
    uint32_t count = 0;
    AUX_EACH (event, &plan->events)
        count += event->tracepoint != NULL;
    if (!count)
        return;
    aux_text_append(bytes, magic, sizeof magic);
    aux_text_append(bytes, machine, sizeof machine);
    aux_put_u32(bytes, (uint32_t)sysconf(_SC_PAGESIZE));
    for (size_t i = 0; i < AUX_COUNT(headers); i++) {
        aux_text_append(bytes, headers[i], strlen(headers[i]) + 1);
        put_tracefs_file(bytes, "", headers[i]);
    }
    aux_put_u32(bytes, 0); /* ftrace's own events. */
    aux_put_u32(bytes, count);
    AUX_EACH (event, &plan->events) {
        if (!event->tracepoint)
            continue;
        aux_text_append(bytes, event->tracepoint, strcspn(event->tracepoint, ":"));
        aux_put_zeros(bytes, 1);
        aux_put_u32(bytes, 1);
        put_tracefs_file(bytes, event->tracepoint, "format");
    }
    aux_put_u32(bytes, 0); /* kallsyms */
    aux_put_u32(bytes, 0); /* printk formats */
    aux_put_u64(bytes, 0); /* Command lines. */
}
