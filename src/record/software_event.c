#include "record/software_event.h"

enum {
    PMU_TYPE = 8, /* Any that is not one of the kernel's fixed types. */
    TASK_SWITCH_RECORDS = 2,
};

enum field {
    PT,
    CYC,
    MTC,
    TSC,
    NORETCOMP,
    BRANCH,
    MTC_PERIOD,
    CYC_THRESH,
    PSB_PERIOD,
    FIELDS,
};

/* Where each term lies in attr.config, which is IA32_RTIT_CTL, and what perf sets it to. */
static const struct {
    const char *name;
    uint8_t shift, least, most, usual;
} fields[FIELDS] = {
    [PT] = {"pt", 0, 0, 1, 1},
    [CYC] = {"cyc", 1, 0, 1, 0},
    [MTC] = {"mtc", 9, 0, 1, 1},
    [TSC] = {"tsc", 10, 1, 1, 1},
    [NORETCOMP] = {"noretcomp", 11, 0, 1, 0},
    [BRANCH] = {"branch", 13, 1, 1, 1},
    [MTC_PERIOD] = {"mtc_period", 14, 0, 15, 3},
    [CYC_THRESH] = {"cyc_thresh", 19, 0, 15, 0},
    [PSB_PERIOD] = {"psb_period", 24, 0, 15, 3},
};

static struct aux_error *read_term(const struct aux_event_term *term, uint8_t *values)
{
    size_t i = 0;
    while (i < FIELDS && strcmp(term->name, fields[i].name) != 0)
        i++;
    if (i == FIELDS)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "the software unit has no term \"%s\"; it has cyc, cyc_thresh, "
                                "mtc, mtc_period, noretcomp and psb_period",
                                term->name);
    char *end;
    const unsigned long value = strtoul(term->value, &end, 0);
    if (*end || end == term->value || value < fields[i].least || value > fields[i].most)
        return aux_error_create(AUX_ERROR_USAGE,
                                "the software unit cannot do %s=%s; it takes from %u to %u",
                                term->name, term->value, fields[i].least, fields[i].most);
    values[i] = (uint8_t)value;
    return NULL;
}

static struct aux_error *read_events(const struct aux_event_specs *specs, uint8_t *values)
{
    AUX_EACH (spec, specs) {
        if (spec != specs->items || strcmp(spec->name, "intel_pt") != 0)
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "the software unit cannot record %s; its one event is intel_pt",
                                    spec->text);
        if (spec->modifiers[strspn(spec->modifiers, "u")])
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "the software unit sees only user code; end %s with /u",
                                    spec->text);
        AUX_EACH (term, &spec->terms)
            AUX_TRY(read_term(term, values));
    }
    return NULL;
}

static struct perf_event_attr make_attr(const uint8_t *values)
{
    struct perf_event_attr attr = {
        .type = PMU_TYPE,
        .size = sizeof attr,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_IDENTIFIER,
        .read_format = PERF_FORMAT_ID,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .context_switch = 1,
        .sample_id_all = 1,
    };
    for (size_t i = 0; i < FIELDS; i++)
        attr.config |= (uint64_t)values[i] << fields[i].shift;
    return attr;
}

/* In the order of perf's INTEL_PT_ indexes. */
static void write_info(struct aux_text *info, const struct aux_unit_request *request)
{
    struct aux_text filter = {0};
    aux_address_filters_format(&request->filters, &filter);
    const uint64_t words[] = {
        PMU_TYPE,
        0, /* The clock's shift, multiplier and zero, and that they hold. */
        1,
        0,
        true,
        1U << fields[TSC].shift,
        1U << fields[NORETCOMP].shift,
        TASK_SWITCH_RECORDS,
        request->snapshots,
        true, /* There is a ring for each CPU. */
        1U << fields[MTC].shift,
        0xfU << fields[MTC_PERIOD].shift,
        AUX_PT_ENCODER_TSC_PER_CTC,
        1,
        1U << fields[CYC].shift,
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

struct aux_error *aux_software_event_init(struct aux_software_event *event,
                                          const struct aux_unit_request *request)
{
    uint8_t values[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        values[i] = fields[i].usual;
    /* A snapshot decodes only from its first PSB. */
    if (request->snapshots)
        values[PSB_PERIOD] = 0;
    AUX_TRY(read_events(&request->events, values));

    event->name = request->events.count ? request->events.items[0].text : "intel_pt//u";
    event->attr = make_attr(values);
    event->controls = (struct aux_pt_controls){.mtc = values[MTC],
                                               .cyc = values[CYC],
                                               .no_return_compression = values[NORETCOMP],
                                               .mtc_period = values[MTC_PERIOD],
                                               .cyc_threshold = values[CYC_THRESH],
                                               .psb_period = values[PSB_PERIOD]};
    write_info(&event->info, request);
    AUX_TRY_ALLOC(!event->info.failed);
    return NULL;
}

void aux_software_event_deinit(struct aux_software_event *event)
{
    aux_text_deinit(&event->info);
}
