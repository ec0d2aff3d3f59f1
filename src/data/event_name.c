#include "data/event_name.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

static void add_hardware(uint64_t config, struct aux_text *name)
{
    static const char *const names[] = {
        "cycles",
        "instructions",
        "cache-references",
        "cache-misses",
        "branches",
        "branch-misses",
        "bus-cycles",
        "stalled-cycles-frontend",
        "stalled-cycles-backend",
        "ref-cycles",
    };
    /* On a hybrid CPU, the upper half says which kind of core. */
    const uint64_t event = config & PERF_HW_EVENT_MASK;
    const char *base = event < AUX_COUNT(names) ? names[event] : "unknown-hardware";
    aux_text_printf(name, event == config ? "%s" : "cpu/%s/", base);
}

static void add_software(uint64_t config, struct aux_text *name)
{
    static const char *const names[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
    };
    aux_text_add(name, config < AUX_COUNT(names) ? names[config] : "unknown-software");
}

static void add_cache(uint64_t config, struct aux_text *name)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const operations[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    const uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8),
                  result = (uint8_t)(config >> 16);
    const bool only_read = cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU;
    if (cache >= AUX_COUNT(caches))
        aux_text_add(name, "unknown-ext-hardware-cache-type");
    else if (operation >= AUX_COUNT(operations))
        aux_text_add(name, "unknown-ext-hardware-cache-op");
    else if (result >= AUX_COUNT(operations[0]))
        aux_text_add(name, "unknown-ext-hardware-cache-result");
    else if ((only_read && operation != PERF_COUNT_HW_CACHE_OP_READ) ||
             (cache == PERF_COUNT_HW_CACHE_L1I && operation == PERF_COUNT_HW_CACHE_OP_WRITE))
        aux_text_add(name, "invalid-cache");
    else
        aux_text_printf(name, "%s-%s", caches[cache], operations[operation][result]);
}

static const char *letter(bool wanted, const char *text)
{
    return wanted ? text : "";
}

static void add_modifiers(const struct perf_event_attr *attr, struct aux_text *name)
{
    const bool levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    const bool machines = attr->exclude_host || attr->exclude_guest == (levels || attr->precise_ip);
    const size_t start = name->count;
    aux_text_printf(name, ":%s%s%s%.*s%s%s", letter(levels && !attr->exclude_kernel, "k"),
                    letter(levels && !attr->exclude_user, "u"),
                    letter(levels && !attr->exclude_hv, "h"), (int)attr->precise_ip, "ppp",
                    letter(machines && !attr->exclude_host, "H"),
                    letter(machines && !attr->exclude_guest, "G"));
    if (name->count == start + 1)
        name->count = start;
}

void aux_event_name(const struct perf_event_attr *attr, struct aux_text *name)
{
    switch (attr->type) {
    case PERF_TYPE_HARDWARE:
        add_hardware(attr->config, name);
        break;
    case PERF_TYPE_SOFTWARE:
        add_software(attr->config, name);
        break;
    case PERF_TYPE_HW_CACHE:
        add_cache(attr->config, name);
        break;
    case PERF_TYPE_RAW:
        aux_text_printf(name, "raw 0x%" PRIx64, (uint64_t)attr->config);
        break;
    case PERF_TYPE_BREAKPOINT:
        aux_text_printf(name, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)attr->bp_addr,
                        letter(attr->bp_type & HW_BREAKPOINT_R, "r"),
                        letter(attr->bp_type & HW_BREAKPOINT_W, "w"),
                        letter(attr->bp_type & HW_BREAKPOINT_X, "x"));
        break;
    case PERF_TYPE_TRACEPOINT:
        aux_text_add(name, "unknown tracepoint");
        return;
    default:
        aux_text_printf(name, "unknown attr type: %d", (int)attr->type);
        return;
    }
    add_modifiers(attr, name);
}
