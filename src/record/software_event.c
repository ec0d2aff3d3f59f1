#include "record/software_event.h"

#include "base/number.h"
#include "emulator/launch.h"

const struct aux_software_model *aux_software_model_of(const char *program)
{
    static const struct aux_software_model *const models[] = {&aux_x86_64_model,
                                                              &aux_aarch64_model};
    const uint16_t machine = aux_program_machine(program);
    for (size_t i = 0; i < AUX_COUNT(models); i++)
        if (models[i]->machine == machine)
            return models[i];
    return NULL;
}

static struct aux_error *read_term(struct aux_software_event *event,
                                   const struct aux_event_term *term)
{
    const struct aux_software_model *model = event->model;
    /* There is only one sink, so any name means that one. */
    if (model->shares_etr && strcmp(term->name, "@") == 0)
        return NULL;
    size_t i = 0;
    while (i < model->term_count && strcmp(term->name, model->terms[i].name) != 0)
        i++;
    if (i == model->term_count)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "the software unit has no term \"%s\"; it has %s", term->name,
                                model->term_names);
    const struct aux_software_term *known = &model->terms[i];
    uint64_t value;
    if (!aux_parse_number(term->value, &value) || value < known->least || value > known->most)
        return aux_error_create(AUX_ERROR_USAGE,
                                "the software unit cannot do %s=%s; it takes from %u to %u",
                                term->name, term->value, known->least, known->most);
    event->values[i] = (uint8_t)value;
    return NULL;
}

static struct aux_error *read_events(struct aux_software_event *event,
                                     const struct aux_event_specs *specs)
{
    const struct aux_software_model *model = event->model;
    AUX_EACH (spec, specs) {
        if (spec != specs->items || strcmp(spec->name, model->pmu) != 0)
            return aux_error_create(
                AUX_ERROR_UNSUPPORTED,
                "the software unit cannot record %s; its one event for %s programs is %s",
                spec->text, model->arch, model->pmu);
        if (spec->modifiers[strspn(spec->modifiers, "u")])
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "the software unit sees only user code; end %s with /u",
                                    spec->text);
        AUX_EACH (term, &spec->terms)
            AUX_TRY(read_term(event, term));
    }
    return NULL;
}

static struct perf_event_attr make_attr(const struct aux_software_event *event)
{
    struct perf_event_attr attr = {
        .type = AUX_SOFTWARE_PMU_TYPE,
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
    const struct aux_software_term *terms = event->model->terms;
    for (size_t i = 0; i < event->model->term_count; i++)
        if (terms[i].shift != AUX_NOT_IN_CONFIG)
            attr.config |= (uint64_t)event->values[i] << terms[i].shift;
    return attr;
}

struct aux_error *aux_software_event_init(struct aux_software_event *event,
                                          const struct aux_software_model *model,
                                          const struct aux_unit_request *request,
                                          uint32_t cpu_count)
{
    event->model = model;
    for (size_t i = 0; i < model->term_count; i++)
        event->values[i] =
            request->snapshots ? model->terms[i].for_snapshots : model->terms[i].usual;
    AUX_TRY(read_events(event, &request->events));

    event->name = request->events.count ? request->events.items[0].text : model->usual_event;
    event->attr = make_attr(event);
    model->describe(event, request, cpu_count);
    AUX_TRY_ALLOC(!event->info.failed);
    return NULL;
}

void aux_software_event_deinit(struct aux_software_event *event)
{
    aux_text_deinit(&event->info);
}
