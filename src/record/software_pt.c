/* The software unit's x86-64 machine, and its event `intel_pt//u`. */
#include "encode/pt.h"
#include "record/software_event.h"

#include <elf.h>

enum {
    TASK_SWITCH_RECORDS = 2
};

enum term {
    PT,
    CYC,
    MTC,
    TSC,
    NORETCOMP,
    BRANCH,
    MTC_PERIOD,
    CYC_THRESH,
    PSB_PERIOD,
    TERMS,
};

/* attr.config is IA32_RTIT_CTL, with perf's defaults. A snapshot decodes only from a PSB. */
static const struct aux_software_term terms[TERMS] = {
    [PT] = {"pt", 0, 0, 1, 1, 1},
    [CYC] = {"cyc", 1, 0, 1, 0, 0},
    [MTC] = {"mtc", 9, 0, 1, 1, 1},
    [TSC] = {"tsc", 10, 1, 1, 1, 1},
    [NORETCOMP] = {"noretcomp", 11, 0, 1, 0, 0},
    [BRANCH] = {"branch", 13, 1, 1, 1, 1},
    [MTC_PERIOD] = {"mtc_period", 14, 0, 15, 3, 3},
    [CYC_THRESH] = {"cyc_thresh", 19, 0, 15, 0, 0},
    [PSB_PERIOD] = {"psb_period", 24, 0, 15, 3, 0},
};

/* In the order of perf's INTEL_PT_ indexes. */
static void describe(struct aux_software_event *event, const struct aux_unit_request *request,
                     uint32_t cpu_count)
{
    (void)cpu_count;
    struct aux_text *info = &event->info;
    struct aux_text filter = {0};
    event->hides_filters = aux_address_filters_unwritable_path(&request->filters);
    if (!event->hides_filters)
        aux_address_filters_format(&request->filters, &filter);
    const uint64_t words[] = {
        AUX_SOFTWARE_PMU_TYPE,
        0, /* The clock's shift, multiplier and zero, and that they hold. */
        1,
        0,
        true,
        1U << terms[TSC].shift,
        1U << terms[NORETCOMP].shift,
        TASK_SWITCH_RECORDS,
        request->snapshots,
        true, /* There is a ring for each CPU. */
        1U << terms[MTC].shift,
        0xfU << terms[MTC_PERIOD].shift,
        AUX_PT_ENCODER_TSC_PER_CTC,
        1,
        1U << terms[CYC].shift,
        AUX_PT_ENCODER_RATIO,
        filter.count,
    };
    for (size_t i = 0; i < AUX_COUNT(words); i++)
        aux_put_u64(info, words[i]);
    if (filter.count) {
        aux_text_append(info, aux_text_string(&filter), filter.count + 1);
        aux_put_padding(info, sizeof *words);
    }
    aux_put_u64(info, false); /* No Event Trace. */
    info->failed |= filter.failed;
    aux_text_deinit(&filter);
}

static struct aux_encoder *create_encoder(const struct aux_software_event *event,
                                          struct aux_packet_output output)
{
    const uint8_t *values = event->values;
    const struct aux_pt_controls controls = {.mtc = values[MTC],
                                             .cyc = values[CYC],
                                             .no_return_compression = values[NORETCOMP],
                                             .hidden_filters = event->hides_filters,
                                             .mtc_period = values[MTC_PERIOD],
                                             .cyc_threshold = values[CYC_THRESH],
                                             .psb_period = values[PSB_PERIOD]};
    return aux_pt_encoder_create(&controls, output);
}

const struct aux_software_model aux_x86_64_model = {
    .machine = EM_X86_64,
    .arch = "x86_64",
    .older_cpu = "-march=x86-64-v3",
    .description = "Intel PT from qemu-x86_64",
    .cpuid = "GenuineIntel,6,0,0", /* No real model, so that no decoder expects its errata. */
    .trace_type = AUX_INFO_INTEL_PT,
    .pmu = "intel_pt",
    .usual_event = "intel_pt//u",
    .term_names = "cyc, cyc_thresh, mtc, mtc_period, noretcomp and psb_period",
    .terms = terms,
    .term_count = TERMS,
    .describe = describe,
    .create_encoder = create_encoder,
};
