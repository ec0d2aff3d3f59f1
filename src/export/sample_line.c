#include "export/sample_line.h"

#include "data/tracepoint.h"
#include "export/branch_stack.h"
#include "export/call_chain.h"
#include "export/data_source.h"
#include "export/flags.h"
#include "export/gap_error.h"
#include "export/place.h"
#include "export/record_line.h"
#include "export/synth_text.h"

#include <inttypes.h>

static const uint64_t BILLION = 1000000000;

struct line {
    const struct aux_layout *layout;
    struct aux_disassembler *disassembler;
    const struct aux_context *context;
    const struct aux_event *event;
    const struct aux_annex *annex;
    struct aux_sample sample;
    struct aux_whereabouts place; /* Of the sample's `ip`. */
    uint64_t fields;
    bool shows_chain;
    size_t max_stack;
    struct aux_text *text;
};

static void add_origin(const struct line *line, const struct aux_origin *origin, const char *comm)
{
    struct aux_text *text = line->text;
    const uint64_t fields = line->fields;
    if (fields & AUX_FIELD_MACHINE_PID && origin->machine_pid)
        aux_text_printf(text, "VM:%5d ", origin->machine_pid);
    if (fields & AUX_FIELD_VCPU && origin->machine_pid)
        aux_text_printf(text, "VCPU:%03d ", origin->vcpu);
    const struct aux_runner runner = {comm, origin->pid, origin->tid, origin->cpu};
    aux_text_runner(text, fields, runner, !line->shows_chain);
    const bool fine = line->layout->nanoseconds;
    if (fields & AUX_FIELD_TIME)
        aux_text_printf(text, "%5" PRIu64 ".%0*" PRIu64 ": ", origin->time / BILLION, fine ? 9 : 6,
                        origin->time % BILLION / (fine ? 1 : 1000));
}

static void add_indent(const struct line *line)
{
    struct aux_text *text = line->text;
    if (line->fields & AUX_FIELD_DSO && !(line->fields & (AUX_FIELD_IP | AUX_FIELD_ADDR))) {
        aux_text_add(text, "(");
        const size_t start = text->count;
        aux_text_escape(text, aux_dso_name(&line->place));
        aux_text_printf(text, "%*s)\t",
                        AUX_MAX(line->layout->dso_width - (int)(text->count - start), 0), "");
    }
    const size_t start = text->count;
    const unsigned flags = line->event->flags;
    const uint64_t ip = aux_indent_names_target(flags) ? line->sample.addr : line->sample.ip;
    if (aux_indent_has_name(flags) && ip) {
        const struct aux_whereabouts place = aux_whereabouts_of(&line->context->view, ip, true);
        aux_text_printf(text, "%*s", (int)aux_indent_of(line->event), "");
        if (place.symbol)
            aux_text_escape(text, place.symbol);
        else
            aux_text_printf(text, "%16" PRIx64, ip);
    }
    aux_text_printf(text, "%*s", (int)aux_indent_padding(text->count - start), "");
}

static void add_ip(const struct line *line)
{
    if (line->shows_chain) {
        aux_text_add(line->text, "\n");
        aux_text_call_chain(line->text, line->fields, &line->context->view, &line->sample,
                            line->max_stack);
    } else if (line->fields & AUX_FIELD_IP) {
        aux_text_printf(line->text, " %16" PRIx64, line->sample.ip);
        aux_text_place(line->text, line->fields, &line->place);
    }
}

static void add_source_line(const struct line *line)
{
    if (line->fields & AUX_FIELD_IP && !line->shows_chain)
        aux_text_source_line(line->text, line->fields, "\n  ", &line->place);
}

static bool is_page_fault(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void add_addr(const struct line *line, bool with_place)
{
    aux_text_printf(line->text, "%16" PRIx64, line->sample.addr);
    if (!with_place)
        return;
    const struct aux_whereabouts place =
        aux_whereabouts_of(&line->context->view, line->sample.addr, line->fields & AUX_FIELD_SYM);
    aux_text_place(line->text, line->fields, &place);
}

static void add_ipc(const struct line *line)
{
    const uint64_t instructions = line->annex->instructions;
    const uint64_t cycles = line->annex->cycles;
    if (!(line->fields & AUX_FIELD_IPC) || !instructions || !cycles)
        return;
    const uint64_t hundredths = instructions * 100 / cycles;
    aux_text_printf(line->text, " \t IPC: %" PRIu64 ".%02" PRIu64 " (%" PRIu64 "/%" PRIu64 ") ",
                    hundredths / 100, hundredths % 100, instructions, cycles);
}

static void add_instructions(const struct line *line)
{
    const struct aux_view *view = &line->context->view;
    if (line->fields & (AUX_FIELD_INSN | AUX_FIELD_INSNLEN | AUX_FIELD_DISASM))
        aux_text_instruction_columns(
            line->text, line->disassembler, line->fields,
            line->event->block
                ? aux_instruction_in(line->event->block, line->event->at, line->event->ip)
                : aux_instruction_at(line->disassembler, view, line->sample.ip));
    aux_text_branch_listing(line->text, line->disassembler, line->fields, view, &line->sample);
}

static void add_branch(const struct line *line)
{
    if (line->fields & AUX_FIELD_CALLINDENT)
        add_indent(line);
    add_ip(line);
    if (line->fields & AUX_FIELD_ADDR) {
        aux_text_add(line->text, " => ");
        add_addr(line, true);
    }
    add_ipc(line);
    add_source_line(line);
    add_instructions(line);
}

static const char *name_function(void *self, uint64_t *address, const char **module)
{
    const struct aux_whereabouts place = aux_whereabouts_of(self, *address, true);
    (void)module;
    *address -= place.symbol_offset;
    return place.symbol;
}

static void add_other(const struct line *line)
{
    const struct aux_sample *sample = &line->sample;
    const struct perf_event_attr *attr = &sample->origin.attr->attr;
    const struct aux_view *view = &line->context->view;
    if (line->fields & AUX_FIELD_TRACE)
        aux_tracepoint_print(sample, &(struct aux_function_namer){name_function, (void *)view},
                             line->text);
    if (line->fields & AUX_FIELD_SYNTH && attr->type == AUX_TYPE_SYNTHETIC)
        aux_text_synth(line->text, sample);
    if (line->fields & AUX_FIELD_ADDR)
        add_addr(line, is_page_fault(attr));
    if (line->fields & AUX_FIELD_DATA_SRC)
        aux_text_data_source(line->text, sample->data_src);
    if (line->fields & AUX_FIELD_WEIGHT)
        aux_text_printf(line->text, "%16" PRIu64,
                        attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT ? (uint32_t)sample->weight
                                                                      : sample->weight);
    add_ip(line);
    add_source_line(line);
    aux_text_branch_stack(line->text, line->fields, view, sample);
    add_instructions(line);
    if (line->fields & AUX_FIELD_PHYS_ADDR)
        aux_text_printf(line->text, "%16" PRIx64, sample->phys_addr);
    add_ipc(line);
}

static bool passes_filters(const struct line *line)
{
    const struct aux_layout *layout = line->layout;
    const char *dso = aux_dso_name(&line->place);
    return (!layout->symbols ||
            (line->place.symbol && aux_list_has(layout->symbols, line->place.symbol))) &&
           (!layout->dsos || aux_list_has(layout->dsos, dso) ||
            aux_list_has(layout->dsos, basename(dso)));
}

static void print_sample(struct line *line)
{
    const struct aux_layout *layout = line->layout;
    const struct aux_attr *event = line->sample.origin.attr;
    const bool has_chain =
        line->sample.call_chain.size || event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
    line->fields = aux_fields_of(&layout->fields, &event->attr, has_chain && !layout->hides_chains);
    line->shows_chain = has_chain && !layout->hides_chains && line->fields & AUX_FIELD_IP;
    line->place = aux_whereabouts_of(&line->context->view, line->sample.ip,
                                     line->fields & AUX_FIELD_SYM || layout->symbols);
    if (!line->fields || !passes_filters(line))
        return;

    struct aux_text *text = line->text;
    add_origin(line, &line->sample.origin, line->context->comm);
    if (line->fields & AUX_FIELD_PERIOD)
        aux_text_printf(text, "%10" PRIu64 " ", line->sample.period);
    if (line->fields & AUX_FIELD_EVENT)
        aux_text_event_name(text, layout, event->name);
    if (line->fields & AUX_FIELD_FLAGS) {
        char column[AUX_FLAGS_WIDTH];
        aux_format_flags(line->event->flags, column);
        aux_text_append(text, column, sizeof column);
    }
    if (aux_is_branch_event(&event->attr))
        add_branch(line);
    else
        add_other(line);
    aux_text_add(text, "\n");
}

/* A record that perf made up tells of the start, and a context with no time has the last name. */
static const char *comm_of(const struct aux_context *context, const struct aux_record *record)
{
    if (record->origin.attr)
        return context->comm;
    if (record->type == PERF_RECORD_COMM)
        return record->comm.name;
    if (!context->thread)
        return "swapper"; /* Its ids are shown as 0. */
    const size_t rank = AUX_RANK(&context->thread->names, time, 0);
    return rank ? context->thread->names.items[rank - 1].name : context->comm;
}

/* A record that perf made up has zeros for an origin. */
static void print_record(struct line *line, const struct aux_recording *recording,
                         const struct aux_record *record)
{
    const struct aux_attr *event = record->origin.attr;
    if (!event && recording->attrs.count)
        event = recording->attrs.items[0];
    if (event && record->type != AUX_RECORD_FINISHED_ROUND) {
        line->fields = aux_fields_of(&line->layout->fields, &event->attr, false);
        add_origin(line, record->origin.attr ? &record->origin : &(struct aux_origin){0},
                   comm_of(line->context, record));
    }
    aux_record_line(record, line->text);
}

static void print_gap(const struct line *line)
{
    struct aux_text *text = line->text;
    const struct aux_event *gap = line->event;
    aux_text_printf(text, " instruction trace error type 1 time %" PRIu64, gap->time / BILLION);
    if (gap->time)
        aux_text_printf(text, ".%09" PRIu64, gap->time % BILLION);
    if (line->context->machine_pid)
        aux_text_printf(text, " machine_pid %d vcpu %d", line->context->machine_pid,
                        line->context->vcpu);
    const struct aux_gap_error error = aux_gap_error(gap->cause);
    const struct aux_runner runner = aux_runner_of(line->context);
    aux_text_printf(text, " cpu %d pid %d tid %d ip %#" PRIx64 " code %u: %s\n", runner.cpu,
                    runner.pid, runner.tid, gap->ip, error.code, error.message);
}

static size_t max_stack_of(const struct aux_layout *layout, const struct aux_itrace *itrace)
{
    const size_t usual = AUX_MAX(PERF_MAX_STACK_DEPTH, itrace->chains ? itrace->chain_size : 0);
    return layout->max_stack ? layout->max_stack : usual;
}

void aux_print_event(const struct aux_layout *layout, const struct aux_synth *synth,
                     struct aux_disassembler *disassembler, const struct aux_batch *batch,
                     const struct aux_event *event, struct aux_text *text)
{
    struct line line = {.layout = layout,
                        .disassembler = disassembler,
                        .context = aux_context_of(batch, event),
                        .event = event,
                        .annex = aux_annex_of(batch, event),
                        .max_stack = max_stack_of(layout, &synth->options->itrace),
                        .text = text};
    struct aux_pebs_storage storage;
    struct aux_record record;
    if (event->type == AUX_EVENT_GAP)
        print_gap(&line);
    else if (aux_synth_sample(synth, batch, event, &line.sample, &storage))
        print_sample(&line);
    else if (event->type == AUX_EVENT_RECORD && aux_synth_record(synth, batch, event, &record) &&
             aux_record_shown_by(record.type))
        print_record(&line, synth->session->recording, &record);
}
