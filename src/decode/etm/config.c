#include "decode/etm/config.h"

enum {
    ETE_ARCHITECTURE = 5, /* TRCDEVARCH.ARCHVER */
    ETM_ARCHITECTURE = 4, /* TRCIDR1.TRCARCHMAJ */
    SEE_DEVARCH = 15,     /* The same field, where TRCDEVARCH has the version. */
};

static uint8_t field(uint32_t value, unsigned low, unsigned width)
{
    return (uint8_t)(value >> low & ((1U << width) - 1));
}

static const char *why_no_flow(const struct aux_etm_config *config, unsigned architecture)
{
    const uint32_t configr = config->registers.configr;
    if (architecture != ETM_ARCHITECTURE && architecture != ETE_ARCHITECTURE)
        return "TRCIDR1 and TRCDEVARCH name neither ETMv4 nor ETE";
    if (field(configr, 1, 2) || (!config->ete && field(configr, 16, 2)))
        return "TRCCONFIGR turns on the tracing of loads, stores or data, which is not supported";
    if (field(configr, 8, 3))
        return "TRCCONFIGR turns on the tracing of conditional instructions, which is not "
               "supported";
    if (config->context_id_size > 4 || config->vmid_size > 4)
        return "TRCIDR2 gives a context id or a VMID of more than 32 bits";
    return NULL;
}

static enum aux_etm_tid_field tid_field_of(uint32_t configr)
{
    if (field(configr, 7, 1) && field(configr, 15, 1)) /* VMID and VMIDOPT */
        return AUX_ETM_TID_IN_VMID;
    return field(configr, 6, 1) ? AUX_ETM_TID_IN_CONTEXT_ID : AUX_ETM_NO_TID;
}

struct aux_etm_config aux_etm_configure(const struct aux_etm_registers *registers)
{
    const bool by_devarch = field(registers->idr1, 8, 4) == SEE_DEVARCH ||
                            field(registers->devarch, 12, 4) == ETE_ARCHITECTURE;
    const unsigned architecture =
        by_devarch ? field(registers->devarch, 12, 4) : field(registers->idr1, 8, 4);
    struct aux_etm_config config = {
        .registers = *registers,
        .ete = architecture == ETE_ARCHITECTURE,
        .revision = by_devarch ? field(registers->devarch, 16, 4) : field(registers->idr1, 4, 4),
        .context_id_size = field(registers->idr2, 5, 5),
        .vmid_size = field(registers->idr2, 10, 5),
        .max_speculation = registers->idr8,
        .cycle_counts_commit = !field(registers->idr0, 29, 1), /* COMMOPT */
        .transactions_are_p0 = !field(registers->idr0, 30, 1), /* COMMTRANS */
        .waits_are_p0 = field(registers->idr2, 31, 1),         /* WFXMODE */
        .has_q_elements = field(registers->idr0, 15, 2) || field(registers->configr, 13, 2),
        .branch_broadcast = field(registers->configr, 3, 1),
        .cycle_counts = field(registers->configr, 4, 1),
        .timestamps = field(registers->configr, 11, 1),
        .return_stack = field(registers->configr, 12, 1),
        .q_elements = field(registers->configr, 13, 2),
        .tid_field = tid_field_of(registers->configr),
    };
    config.no_flow = why_no_flow(&config, architecture);
    return config;
}

void aux_etm_describe(const struct aux_etm_config *config, struct aux_text *text)
{
    const struct {
        bool on;
        const char *name;
    } features[] = {
        {config->timestamps, "timestamps"},
        {config->cycle_counts, "cycle counts"},
        {field(config->registers.configr, 6, 1), "context ids"},
        {field(config->registers.configr, 7, 1), "VMIDs"},
        {config->return_stack, "return stack"},
        {config->branch_broadcast, "branch broadcast"},
        {config->q_elements, "Q elements"},
        {config->max_speculation != 0, "speculation"},
    };
    aux_text_printf(text, "%s.%u", config->ete ? "ETE 1" : "ETMv4", config->revision);
    for (size_t i = 0; i < AUX_COUNT(features); i++)
        if (features[i].on)
            aux_text_printf(text, ", %s", features[i].name);
}
