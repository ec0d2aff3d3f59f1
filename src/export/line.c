#include "export/line.h"

#include "export/digits.h"
#include "export/fields.h"

#include <inttypes.h>

enum {
    BILLION = 1000000000,
    COMM_WIDTH = 16,
    /* More than all the columns take whose width is bounded. */
    FIXED_COLUMNS = 320,
};

struct aux_printer *aux_printer_create(const struct aux_layout *layout)
{
    struct aux_printer *printer = calloc(1, sizeof *printer);
    if (printer) {
        printer->layout = layout;
        printer->second = UINT64_MAX;
        printer->locations.fields = layout->fields;
    }
    return printer;
}

void aux_printer_destroy(struct aux_printer *printer)
{
    if (!printer)
        return;
    for (size_t i = 0; i < AUX_COUNT(printer->heads); i++)
        aux_text_deinit(&printer->heads[i].text);
    aux_locations_deinit(&printer->locations);
    free(printer);
}

static int32_t pid_of(const struct aux_context *context)
{
    return context->thread ? context->thread->pid : -1;
}

static int32_t tid_of(const struct aux_context *context)
{
    return context->thread ? context->thread->tid : -1;
}

static void format_head(struct aux_text *text, unsigned fields, const struct aux_context *context)
{
    if (fields & AUX_FIELD_COMM) {
        const size_t length = strlen(context->comm);
        aux_text_printf(text, "%*s", (int)(COMM_WIDTH - AUX_MIN(length, COMM_WIDTH)), "");
        aux_text_escape(text, context->comm);
        aux_text_add(text, " ");
    }
    if (fields & AUX_FIELD_PID && fields & AUX_FIELD_TID)
        aux_text_printf(text, "%7d/%-7d ", pid_of(context), tid_of(context));
    else if (fields & (AUX_FIELD_PID | AUX_FIELD_TID))
        aux_text_printf(text, "%7d ", fields & AUX_FIELD_PID ? pid_of(context) : tid_of(context));
    if (fields & AUX_FIELD_CPU)
        aux_text_printf(text, "[%03d] ", context->cpu);
}

static const struct aux_text *head_of(struct aux_printer *printer,
                                      const struct aux_context *context)
{
    const uint64_t key = (uintptr_t)context->thread + (uint32_t)context->cpu;
    struct aux_head *head = &printer->heads[aux_hash(key, AUX_HEAD_BITS)];
    if (head->thread != context->thread || head->comm != context->comm ||
        head->cpu != context->cpu) {
        *head = (struct aux_head){context->thread, context->comm, context->cpu, head->text};
        head->text.count = 0;
        format_head(&head->text, printer->layout->fields, context);
    }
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

static char *put_time(char *out, struct aux_printer *printer, uint64_t time)
{
    if (AUX_UNLIKELY(time / BILLION != printer->second)) {
        printer->second = time / BILLION;
        const char *end = put(aux_put_decimal(printer->second_text, printer->second, 5), ".");
        printer->second_length = (size_t)(end - printer->second_text);
    }
    memcpy(out, printer->second_text, sizeof printer->second_text);
    out += printer->second_length;
    const uint32_t nanoseconds = (uint32_t)(time % BILLION);
    out = aux_put_three_digits(out, nanoseconds / 1000000);
    out = aux_put_three_digits(out, nanoseconds / 1000 % 1000);
    if (printer->layout->nanoseconds)
        out = aux_put_three_digits(out, nanoseconds % 1000);
    return put(out, ": ");
}

static char *put_flags(char *out, struct aux_printer *printer, uint16_t flags)
{
    char *column = printer->flags[flags];
    if (AUX_UNLIKELY(!column[0]))
        aux_format_flags(flags, column);
    return put_bytes(out, column, AUX_FLAGS_WIDTH);
}

static char *put_insn(char *out, unsigned fields, const struct aux_event *event)
{
    const struct aux_block *block = event->block;
    const unsigned length = block ? aux_block_insn_length(block, event->at) : 0;
    if (fields & AUX_FIELD_INSNLEN)
        out = aux_put_decimal(put(out, " ilen: "), length, 1);
    if (fields & AUX_FIELD_INSN && length) {
        out = put(out, " insn:");
        for (unsigned i = 0; i < length; i++)
            out =
                aux_put_byte(put(out, " "), block->code->bytes.data[block->offset + event->at + i]);
    }
    return out;
}

static AUX_ALWAYS_INLINE char *put_location(char *out, const struct aux_printer *printer,
                                            const struct aux_location *location)
{
    const char *names = printer->locations.text.items;
    out = put_pieces(out, names + location->symbol.start, location->symbol.length);
    if (location->offset != AUX_NO_OFFSET)
        out = aux_put_hex(put(out, "+0x"), location->offset);
    return put_pieces(out, names + location->binary.start, location->binary.length);
}

/* Appends an address, with its symbol and binary if they are wanted, and leaves room for the rest.
 */
static AUX_ALWAYS_INLINE char *put_address(char *out, struct aux_printer *printer,
                                           const struct aux_view *view, uint64_t ip,
                                           struct aux_text *text)
{
    out = aux_put_address(out, ip);
    if (!(printer->layout->fields & (AUX_FIELD_SYM | AUX_FIELD_DSO)))
        return out;
    const struct aux_location *location = aux_locate(&printer->locations, view, ip);
    text->count = (size_t)(out - text->items);
    char *room = aux_text_room(text, (size_t)location->symbol.length + location->binary.length +
                                         FIXED_COLUMNS);
    return room ? put_location(room, printer, location) : out;
}

static void print_sample(struct aux_printer *printer, const struct aux_text *head,
                         const struct aux_view *view, const struct aux_event *event,
                         struct aux_text *text)
{
    const struct aux_layout *layout = printer->layout;
    const unsigned fields = layout->fields;
    const bool is_branch = event->type == AUX_EVENT_BRANCH;
    const struct aux_text *name = is_branch ? &layout->branch_name : &layout->sample_name;
    char *out = aux_text_room(text, head->count + name->count + FIXED_COLUMNS);
    if (!out)
        return;

    out = put_pieces(out, head->items, head->count);
    if (fields & AUX_FIELD_TIME)
        out = put_time(out, printer, event->time);
    if (fields & AUX_FIELD_PERIOD)
        out =
            is_branch ? put(out, "         1 ") : put(aux_put_decimal(out, event->period, 10), " ");
    out = put_pieces(out, name->items, name->count);
    if (fields & AUX_FIELD_FLAGS)
        out = put_flags(out, printer, event->flags);
    if (!is_branch && fields & AUX_FIELD_ADDR)
        out = aux_put_address(out, event->target);
    if (fields & AUX_FIELD_IP)
        out = put_address(put(out, " "), printer, view, event->ip, text);
    if (is_branch && fields & (AUX_FIELD_ADDR | AUX_FIELD_TARGET))
        out = put_address(put(out, " => "), printer, view, event->target, text);
    if (fields & (AUX_FIELD_INSN | AUX_FIELD_INSNLEN))
        out = put_insn(out, fields, event);
    text->count = (size_t)(put(out, "\n") - text->items);
}

/* Scripts look for perf's codes and words. Our own cause and its cure go to stderr. */
static void print_gap(const struct aux_context *context, const struct aux_event *gap,
                      struct aux_text *text)
{
    static const char *const errors[AUX_GAP_CAUSE_COUNT] = {
        [AUX_GAP_NO_SYNC] = "3: Bad packet",
        [AUX_GAP_BAD_PACKET] = "3: Bad packet",
        [AUX_GAP_MISSING_CODE] = "5: Failed to get instruction",
        [AUX_GAP_WRONG_BINARY] = "5: Failed to get instruction",
        [AUX_GAP_BAD_INSTRUCTION] = "5: Failed to get instruction",
        [AUX_GAP_MISMATCH] = "6: Trace doesn't match instruction",
        [AUX_GAP_OVERFLOW] = "7: Overflow packet",
        [AUX_GAP_LOST_DATA] = "8: Lost trace data",
        [AUX_GAP_ENDLESS_LOOP] = "10: Never-ending loop",
    };
    aux_text_printf(text, " instruction trace error type 1 time %" PRIu64, gap->time / BILLION);
    if (gap->time)
        aux_text_printf(text, ".%09" PRIu64, gap->time % BILLION);
    aux_text_printf(text, " cpu %d pid %d tid %d ip %#" PRIx64 " code %s\n", context->cpu,
                    pid_of(context), tid_of(context), gap->ip, errors[gap->cause]);
}

void aux_print_events(struct aux_printer *printer, const struct aux_context *context,
                      const struct aux_event *events, size_t count, struct aux_text *text)
{
    const struct aux_text *head = head_of(printer, context);
    for (size_t i = 0; i < count; i++) {
        if (AUX_UNLIKELY(events[i].type == AUX_EVENT_GAP))
            print_gap(context, &events[i], text);
        else
            print_sample(printer, head, &context->view, &events[i], text);
    }
    text->failed |= head->failed || printer->locations.text.failed;
}
