#include "export/line.h"

#include "export/data_source.h"
#include "export/digits.h"
#include "export/sample_line.h"
#include "synth/operation.h"

enum {
    MILLION = 1000000,
    /* More than all the columns take whose width is bounded. */
    FIXED_COLUMNS = 256,
    PREFETCH_EVENTS = 6,
    FULL_TEXT = 32 << 20, /* Only long call chains or branch listings make so much of a slice. */
    SLOW_FIELDS = AUX_FIELD_DSOFF | AUX_FIELD_SRCLINE | AUX_FIELD_MACHINE_PID | AUX_FIELD_VCPU,
    NAME_FIELDS = AUX_FIELD_SYM | AUX_FIELD_DSO | AUX_FIELD_CALLINDENT,
    CODE_FIELDS = AUX_FIELD_INSN | AUX_FIELD_INSNLEN | AUX_FIELD_DISASM,
};

static const uint64_t MEMORY_FIELDS = AUX_FIELD_WEIGHT | AUX_FIELD_DATA_SRC | AUX_FIELD_PHYS_ADDR;

/* `slow` are more fields that the kind has no fast way for. False when memory runs out. */
static bool set_columns(struct aux_printer *printer, struct aux_kind_columns *columns,
                        unsigned kind, uint64_t slow)
{
    const struct aux_layout *layout = printer->layout;
    const struct aux_attr *event = &printer->synth->attrs.by_kind[kind];
    if (!event->name)
        return true;
    columns->fields = aux_fields_of(&layout->fields, &event->attr, false);
    columns->is_fast = columns->fields && !(columns->fields & (SLOW_FIELDS | slow)) &&
                       !layout->symbols && !layout->dsos;
    printer->fields |= columns->fields;
    if (columns->fields & AUX_FIELD_EVENT)
        aux_text_event_name(&columns->name, layout, event->name);
    return !columns->name.failed;
}

struct aux_printer *aux_printer_create(const struct aux_layout *layout,
                                       const struct aux_synth *synth)
{
    struct aux_printer *printer = calloc(1, sizeof *printer);
    if (!printer)
        return NULL;
    printer->layout = layout;
    printer->synth = synth;
    const struct aux_recording *recording = synth->session->recording;
    printer->disassembler = aux_disassembler_for(recording ? recording->features.arch : NULL);
    printer->time.microsecond = UINT64_MAX;
    for (uint32_t i = 0; i < AUX_COUNT(printer->digits); i++)
        aux_put_three_digits(printer->digits[i], i);
    bool made = set_columns(printer, &printer->branches, AUX_KIND_BRANCH, MEMORY_FIELDS) &&
                set_columns(printer, &printer->instructions, AUX_KIND_INSTRUCTION, MEMORY_FIELDS);
    for (unsigned kind = AUX_KIND_INSTRUCTION; kind < AUX_KIND_COUNT; kind++)
        made = made && set_columns(printer, &printer->operations[kind], kind, CODE_FIELDS);
    if (made && printer->fields & NAME_FIELDS)
        made = aux_locations_init(&printer->locations,
                                  printer->fields & (AUX_FIELD_SYM | AUX_FIELD_CALLINDENT));
    if (made)
        return printer;
    aux_printer_destroy(printer);
    return NULL;
}

void aux_printer_destroy(struct aux_printer *printer)
{
    if (!printer)
        return;
    aux_text_deinit(&printer->branches.name);
    aux_text_deinit(&printer->instructions.name);
    for (size_t i = 0; i < AUX_COUNT(printer->operations); i++)
        aux_text_deinit(&printer->operations[i].name);
    for (size_t i = 0; i < AUX_COUNT(printer->heads); i++)
        aux_text_deinit(&printer->heads[i].text);
    aux_locations_deinit(&printer->locations);
    aux_tournament_deinit(&printer->tournament);
    aux_disassembler_deinit(&printer->disassembler);
    free(printer);
}

/* The kinds are of one type of event, so they have the same columns here. */
static AUX_COLD bool fill_head(struct aux_head *head, uint64_t fields,
                               const struct aux_context *context)
{
    *head = (struct aux_head){context->thread, context->comm, context->cpu, head->text};
    head->text.count = 0;
    aux_text_runner(&head->text, fields, aux_runner_of(context), true);
    return !head->text.failed;
}

/* `text` fails if memory runs out. */
static AUX_ALWAYS_INLINE const struct aux_text *
head_of(struct aux_printer *printer, const struct aux_context *context, struct aux_text *text)
{
    const uint64_t key = (uintptr_t)context->thread + (uint32_t)context->cpu;
    struct aux_head *head = &printer->heads[aux_hash(key, AUX_HEAD_BITS)];
    if (AUX_UNLIKELY(head->thread != context->thread || head->comm != context->comm ||
                     head->cpu != context->cpu))
        text->failed |= !fill_head(head, printer->fields, context);
    return &head->text;
}

static AUX_ALWAYS_INLINE char *put_bytes(char *out, const char *bytes, size_t size)
{
    memcpy(out, bytes, size);
    return out + size;
}

static AUX_ALWAYS_INLINE char *put(char *out, const char *string)
{
    return put_bytes(out, string, strlen(string));
}

/* Copies part of an aux_text in whole pieces. Most take one, so the loop is easy to predict. */
static AUX_ALWAYS_INLINE char *put_pieces(char *out, const char *text, size_t length)
{
    for (size_t done = 0; done < length; done += AUX_TEXT_SLACK)
        memcpy(out + done, text + done, AUX_TEXT_SLACK);
    return out + length;
}

static void enter_microsecond(struct aux_time_column *column, uint64_t microsecond)
{
    const uint32_t fraction = (uint32_t)(microsecond % MILLION);
    char *out = put(aux_put_decimal(column->text, microsecond / MILLION, 5), ".");
    out = aux_put_three_digits(aux_put_three_digits(out, fraction / 1000), fraction % 1000);
    column->length = (size_t)(out - column->text);
    column->microsecond = microsecond;
}

/* Many lines share a microsecond. */
static AUX_ALWAYS_INLINE char *put_time(char *out, struct aux_printer *printer, uint64_t time)
{
    struct aux_time_column *column = &printer->time;
    if (AUX_UNLIKELY(time / 1000 != column->microsecond))
        enter_microsecond(column, time / 1000);
    memcpy(out, column->text, sizeof column->text);
    out += column->length;
    if (printer->layout->nanoseconds)
        out = put_bytes(out, printer->digits[time % 1000], 4) - 1;
    return put(out, ": ");
}

static char *put_flags(char *out, struct aux_printer *printer, uint16_t flags)
{
    char *column = printer->flags[flags];
    if (AUX_UNLIKELY(!column[0]))
        aux_format_flags(flags, column);
    return put_bytes(out, column, AUX_FLAGS_WIDTH);
}

/* Makes room for `size` more bytes after `out`, and for the rest of the line. NULL if it cannot. */
static AUX_ALWAYS_INLINE char *extend(struct aux_text *text, const char *out, size_t size)
{
    text->count = (size_t)(out - text->items);
    return aux_text_room(text, size + FIXED_COLUMNS);
}

static AUX_ALWAYS_INLINE char *put_name(char *out, const struct aux_printer *printer,
                                        struct aux_excerpt name)
{
    return put_pieces(out, printer->locations.text.items + name.start, name.length);
}

/* Writes up to a piece too many. */
static AUX_ALWAYS_INLINE char *put_spaces(char *out, size_t count)
{
    for (size_t done = 0; done < count; done += AUX_TEXT_SLACK)
        memset(out + done, ' ', AUX_TEXT_SLACK);
    return out + count;
}

static AUX_ALWAYS_INLINE char *put_address(char *out, struct aux_printer *printer, uint64_t fields,
                                           const struct aux_view *view, uint64_t ip,
                                           struct aux_text *text)
{
    out = aux_put_address(out, ip);
    if (!(fields & (AUX_FIELD_SYM | AUX_FIELD_DSO)))
        return out;
    const struct aux_location *location = aux_locate(&printer->locations, view, ip);
    char *room = extend(text, out, (size_t)location->symbol.length + location->binary.length);
    if (!room)
        return out;
    if (fields & AUX_FIELD_SYM) {
        room = put_name(put(room, " "), printer, location->symbol);
        if (fields & AUX_FIELD_SYMOFF && location->offset != AUX_NO_SYMBOL)
            room = aux_put_hex(put(room, "+0x"), location->offset);
    }
    return fields & AUX_FIELD_DSO ? put(put_name(put(room, " ("), printer, location->binary), ")")
                                  : room;
}

static AUX_ALWAYS_INLINE char *put_indented_dso(char *out, struct aux_printer *printer,
                                                const struct aux_view *view, uint64_t ip,
                                                struct aux_text *text)
{
    const struct aux_excerpt name = aux_locate(&printer->locations, view, ip)->binary;
    const size_t width = AUX_MAX(name.length, (size_t)printer->layout->dso_width);
    char *room = extend(text, out, width);
    return room ? put(put_spaces(put_name(put(room, "("), printer, name), width - name.length),
                      ")\t")
                : out;
}

static AUX_ALWAYS_INLINE char *put_indent(char *out, struct aux_printer *printer,
                                          const struct aux_view *view,
                                          const struct aux_event *event, struct aux_text *text)
{
    const uint64_t ip = aux_indent_names_target(event->flags) ? event->target : event->ip;
    if (!aux_indent_has_name(event->flags) || !ip)
        return put_spaces(out, aux_indent_padding(0));
    const struct aux_location *location = aux_locate(&printer->locations, view, ip);
    const size_t indent = aux_indent_of(event);
    char *const start = extend(text, out, indent + location->symbol.length);
    if (!start)
        return out;
    out = put_spaces(start, indent);
    out = location->offset == AUX_NO_SYMBOL ? aux_put_address(out, ip)
                                            : put_name(out, printer, location->symbol);
    return put_spaces(out, aux_indent_padding((size_t)(out - start)));
}

static AUX_ALWAYS_INLINE char *put_branch(char *out, struct aux_printer *printer,
                                          const struct aux_view *view,
                                          const struct aux_event *event, struct aux_text *text)
{
    const uint64_t fields = printer->branches.fields;
    if (fields & AUX_FIELD_CALLINDENT) {
        if (fields & AUX_FIELD_DSO && !(fields & (AUX_FIELD_IP | AUX_FIELD_ADDR)))
            out = put_indented_dso(out, printer, view, event->ip, text);
        out = put_indent(out, printer, view, event, text);
    }
    if (fields & AUX_FIELD_IP)
        out = put_address(put(out, " "), printer, fields, view, event->ip, text);
    if (fields & AUX_FIELD_ADDR)
        out = put_address(put(out, " => "), printer, fields, view, event->target, text);
    return out;
}

static char *put_instruction(char *out, struct aux_printer *printer, const struct aux_view *view,
                             const struct aux_event *event, struct aux_text *text)
{
    const uint64_t fields = printer->instructions.fields;
    if (fields & AUX_FIELD_ADDR)
        out = aux_put_address(out, event->target);
    return fields & AUX_FIELD_IP
               ? put_address(put(out, " "), printer, fields, view, event->ip, text)
               : out;
}

/* The columns up to `flags`. NULL when memory runs out. */
static AUX_ALWAYS_INLINE char *start_line(struct aux_printer *printer,
                                          const struct aux_kind_columns *columns,
                                          const struct aux_text *head,
                                          const struct aux_event *event, struct aux_text *text)
{
    const uint64_t fields = columns->fields;
    const bool is_branch = event->type == AUX_EVENT_BRANCH;
    /* A later extension can fail, so this is enough for the line without its names. */
    char *out = aux_text_room(text, head->count + columns->name.count + 2 * (size_t)FIXED_COLUMNS);
    if (!out)
        return NULL;
    out = put_pieces(out, head->items, head->count);
    if (fields & AUX_FIELD_TIME)
        out = put_time(out, printer, event->time);
    if (fields & AUX_FIELD_PERIOD)
        out =
            is_branch ? put(out, "         1 ") : put(aux_put_decimal(out, event->period, 10), " ");
    out = put_pieces(out, columns->name.items, columns->name.count);
    if (fields & AUX_FIELD_FLAGS)
        out = put_flags(out, printer, event->flags);
    return out;
}

static void print_operation(struct aux_printer *printer, const struct aux_text *head,
                            const struct aux_batch *batch, const struct aux_event *event,
                            struct aux_text *text)
{
    const struct aux_kind_columns *columns = &printer->operations[event->target];
    const uint64_t fields = columns->fields;
    struct aux_sample sample = {0};
    aux_operation_sample(batch, event, &sample);
    char *out = start_line(printer, columns, head, event, text);
    if (out && fields & AUX_FIELD_ADDR)
        out = aux_put_address(out, sample.addr);
    if (out && fields & AUX_FIELD_DATA_SRC) {
        text->count = (size_t)(out - text->items);
        aux_text_data_source(text, sample.data_src);
        out = aux_text_room(text, FIXED_COLUMNS);
    }
    if (!out)
        return;
    if (fields & AUX_FIELD_WEIGHT)
        out = aux_put_decimal(out, sample.weight, 16);
    if (fields & AUX_FIELD_IP)
        out = put_address(put(out, " "), printer, fields, &aux_context_of(batch, event)->view,
                          event->ip, text);
    if (fields & AUX_FIELD_PHYS_ADDR)
        out = aux_put_address(out, sample.phys_addr);
    text->count = (size_t)(put(out, "\n") - text->items);
}

static AUX_ALWAYS_INLINE void print_fast(struct aux_printer *printer,
                                         const struct aux_kind_columns *columns,
                                         const struct aux_text *head, const struct aux_view *view,
                                         const struct aux_event *event, struct aux_text *text)
{
    const uint64_t fields = columns->fields;
    const bool is_branch = event->type == AUX_EVENT_BRANCH;
    char *out = start_line(printer, columns, head, event, text);
    if (!out)
        return;
    out = is_branch ? put_branch(out, printer, view, event, text)
                    : put_instruction(out, printer, view, event, text);
    if (AUX_LIKELY(!(fields & CODE_FIELDS))) {
        text->count = (size_t)(put(out, "\n") - text->items);
        return;
    }
    text->count = (size_t)(out - text->items);
    aux_text_instruction_columns(text, &printer->disassembler, fields,
                                 event->block
                                     ? aux_instruction_in(event->block, event->at, event->ip)
                                     : aux_instruction_at(&printer->disassembler, view, event->ip));
    aux_text_add(text, "\n");
}

static void print_other(struct aux_printer *printer, const struct aux_batch *batch,
                        const struct aux_event *event, struct aux_text *text)
{
    if (!aux_is_operation(event) || !printer->operations[event->target].is_fast) {
        aux_print_event(printer->layout, printer->synth, &printer->disassembler, batch, event,
                        text);
        return;
    }
    print_operation(printer, head_of(printer, aux_context_of(batch, event), text), batch, event,
                    text);
}

/* The cache of locations is too large to stay near, so the slots of a later line are sent for. */
static AUX_ALWAYS_INLINE void look_ahead(const struct aux_printer *printer,
                                         const struct aux_stretch *stretch)
{
    if (printer->fields & NAME_FIELDS && stretch->end - stretch->at > PREFETCH_EVENTS) {
        aux_locations_prefetch(&printer->locations, stretch->at[PREFETCH_EVENTS].ip);
        aux_locations_prefetch(&printer->locations, stretch->at[PREFETCH_EVENTS].target);
    }
}

static void drop_spent(struct aux_merge *events)
{
    size_t kept = 0;
    AUX_EACH (stretch, events)
        if (stretch->at < stretch->end)
            events->items[kept++] = *stretch;
    events->count = kept;
}

void aux_print_events(struct aux_printer *printer, struct aux_merge *events, struct aux_text *text)
{
    if (!aux_tournament_start(&printer->tournament, events)) {
        text->failed = true;
        return;
    }
    for (const struct aux_stretch *stretch;
         text->count < FULL_TEXT && (stretch = aux_tournament_winner(&printer->tournament));) {
        const struct aux_event *event = stretch->at;
        look_ahead(printer, stretch);
        aux_tournament_advance(&printer->tournament);
        const struct aux_kind_columns *columns =
            event->type == AUX_EVENT_BRANCH ? &printer->branches : &printer->instructions;
        const bool plain =
            (event->type == AUX_EVENT_BRANCH || event->type == AUX_EVENT_SAMPLE) && !event->annex;
        if (AUX_UNLIKELY(!plain || !columns->is_fast)) {
            print_other(printer, stretch->batch, event, text);
            continue;
        }
        const struct aux_context *context = aux_context_of(stretch->batch, event);
        print_fast(printer, columns, head_of(printer, context, text), &context->view, event, text);
    }
    drop_spent(events);
    text->failed |= printer->locations.text.failed;
}
