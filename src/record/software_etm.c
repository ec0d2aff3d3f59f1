/* The software unit's AArch64 machine, and its event `cs_etm//u`. */
#include "encode/etm.h"
#include "record/etm_info.h"
#include "record/software_etr.h"
#include "record/software_event.h"

#include <elf.h>

enum term {
    CONTEXTID,
    TIMESTAMP,
    RETSTACK,
    SYNC_PERIOD,
    TS_PERIOD,
    TERMS,
};

enum {
    AUTHENTICATION = 0xcc, /* Non-invasive debug is enabled. */
    VIRTUAL_TIMESTAMPS = 1,
};

/* The kernel has no terms for the periods. A snapshot decodes only from its first A-sync. */
static const struct aux_software_term terms[TERMS] = {
    [CONTEXTID] = {"contextid", 14, 1, 1, 1, 1},
    [TIMESTAMP] = {"timestamp", 28, 1, 1, 1, 1},
    [RETSTACK] = {"retstack", 29, 0, 1, 0, 0},
    [SYNC_PERIOD] = {"sync_period", AUX_NOT_IN_CONFIG, 8, 20, 12, 11},
    [TS_PERIOD] = {"ts_period", AUX_NOT_IN_CONFIG, 0, 30, 10, 10},
};

static void describe(struct aux_software_event *event, const struct aux_unit_request *request,
                     uint32_t cpu_count)
{
    const uint64_t configuration =
        AUX_TRCCONFIGR_CID | AUX_TRCCONFIGR_TS | (event->values[RETSTACK] ? AUX_TRCCONFIGR_RS : 0);
    aux_put_etm_header(&event->info, AUX_SOFTWARE_PMU_TYPE, cpu_count, request->snapshots);
    for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
        const uint64_t values[] = {
            configuration,        aux_etr_trace_id(cpu), AUX_ETM_ENCODER_IDR0, AUX_ETM_ENCODER_IDR1,
            AUX_ETM_ENCODER_IDR2, AUX_ETM_ENCODER_IDR8,  AUTHENTICATION,       VIRTUAL_TIMESTAMPS};
        aux_put_etm_cpu(&event->info, AUX_ETM_INFO_V4, cpu, values, AUX_COUNT(values));
    }
}

static struct aux_encoder *create_encoder(const struct aux_software_event *event,
                                          struct aux_packet_output output)
{
    const struct aux_etm_controls controls = {.return_stack = event->values[RETSTACK],
                                              .sync_period = event->values[SYNC_PERIOD],
                                              .timestamp_period = event->values[TS_PERIOD]};
    return aux_etm_encoder_create(&controls, output);
}

const struct aux_software_model aux_aarch64_model = {
    .machine = EM_AARCH64,
    .arch = "aarch64",
    .library_root = "/usr/aarch64-linux-gnu",
    .older_cpu = "-march=armv8.5-a",
    .description = "ETMv4 from qemu-aarch64",
    .cpuid = "0x00000000000f0510", /* qemu's MIDR_EL1, which is no real part's. */
    .trace_type = AUX_INFO_CS_ETM,
    .pmu = "cs_etm",
    .usual_event = "cs_etm//u",
    .term_names = "retstack, sync_period and ts_period",
    .terms = terms,
    .term_count = TERMS,
    .shares_etr = true,
    .describe = describe,
    .create_encoder = create_encoder,
};
