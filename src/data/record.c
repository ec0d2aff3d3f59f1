#include "data/record.h"

#include "base/compiler.h"

/* By number, because the newest are missing from older copies of <linux/perf_event.h>. */
static const char *const names[] = {
    [1] = "MMAP",
    [2] = "LOST",
    [3] = "COMM",
    [4] = "EXIT",
    [5] = "THROTTLE",
    [6] = "UNTHROTTLE",
    [7] = "FORK",
    [8] = "READ",
    [9] = "SAMPLE",
    [10] = "MMAP2",
    [11] = "AUX",
    [12] = "ITRACE_START",
    [13] = "LOST_SAMPLES",
    [14] = "SWITCH",
    [15] = "SWITCH_CPU_WIDE",
    [16] = "NAMESPACES",
    [17] = "KSYMBOL",
    [18] = "BPF_EVENT",
    [19] = "CGROUP",
    [20] = "TEXT_POKE",
    [21] = "AUX_OUTPUT_HW_ID",
    [22] = "CALLCHAIN_DEFERRED",
    [64] = "ATTR",
    [65] = "EVENT_TYPE",
    [66] = "TRACING_DATA",
    [67] = "BUILD_ID",
    [68] = "FINISHED_ROUND",
    [69] = "ID_INDEX",
    [70] = "AUXTRACE_INFO",
    [71] = "AUXTRACE",
    [72] = "AUXTRACE_ERROR",
    [73] = "THREAD_MAP",
    [74] = "CPU_MAP",
    [75] = "STAT_CONFIG",
    [76] = "STAT",
    [77] = "STAT_ROUND",
    [78] = "EVENT_UPDATE",
    [79] = "TIME_CONV",
    [80] = "FEATURE",
    [81] = "COMPRESSED",
    [82] = "FINISHED_INIT",
    [83] = "COMPRESSED2",
    [84] = "BPF_METADATA",
    [85] = "SCHEDSTAT_CPU",
    [86] = "SCHEDSTAT_DOMAIN",
};

const char *aux_record_name(uint32_t type)
{
    return type < AUX_COUNT(names) ? names[type] : NULL;
}
