#include "print.h"

#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>

static const char *or_unknown(const char *name)
{
    return name ? name : "[unknown]";
}

static int count_line(struct printer *printer)
{
    return --printer->lines_left <= 0;
}

int print_sample(void *self, const struct aux_sample_info *sample)
{
    FILE *out = ((struct printer *)self)->out;
    const struct aux_context_info *context = sample->context;
    struct aux_symbol_info symbol = {.size = sizeof symbol};
    aux_view_symbol(context->view, sample->ip, &symbol);
    fprintf(out,
            "sample\t%d\t%" PRIu64 "\t%" PRIx64 "\t%" PRIx64 "\t%s\t%" PRIu64
            "\t%d\t%s\t%x\t%s\t%" PRIx64 "\t%s\t",
            context->tid, sample->time, sample->ip, sample->addr, sample->event->name,
            sample->period, context->cpu, or_unknown(context->comm), sample->flags,
            or_unknown(symbol.name), symbol.offset, or_unknown(symbol.binary));
    for (size_t i = 0; i < sample->call_chain_count; i++)
        fprintf(out, "%" PRIx64 " ", sample->call_chain[i]);
    fputs("\t", out);
    const struct perf_branch_entry *branches = sample->branch_stack;
    for (size_t i = 0; i < sample->branch_stack_count; i++)
        fprintf(out, "%llx>%llx ", branches[i].from, branches[i].to);
    fputs("\t", out);
    for (size_t i = 0; i < sample->raw_size; i++)
        fprintf(out, "%02x", ((const uint8_t *)sample->raw)[i]);
    fputs("\n", out);
    if (sample->data_src)
        fprintf(out, "memory\t%" PRIu64 "\t%" PRIx64 "\t%" PRIx64 "\n", sample->weight,
                sample->data_src, sample->phys_addr);
    return count_line(self);
}

int print_gap(void *self, const struct aux_gap_info *gap)
{
    fprintf(((struct printer *)self)->out, "gap\t%d\t%" PRIu64 "\t%" PRIx64 "\t%s\t%s\n",
            gap->context->tid, gap->time, gap->ip, gap->name, gap->explanation);
    return count_line(self);
}

int print_record(void *self, const struct aux_record_info *record)
{
    const struct perf_event_header *header = record->data;
    if (header->type != record->type || header->size != record->data_size)
        errx(1, "a record's bytes are not its own");
    fprintf(((struct printer *)self)->out, "record\t%d\t%" PRIu64 "\t%s\n", record->context->tid,
            record->time, or_unknown(record->name));
    return count_line(self);
}

int print_packet(void *self, const struct aux_packet_info *packet)
{
    fprintf(((struct printer *)self)->out, "packet\t%d\t%" PRIu64 "\t%zu\t%s\n", packet->cpu,
            packet->offset, packet->data_size, packet->text);
    return count_line(self);
}

int print_branches(void *self, unsigned worker, const struct aux_branch_batch *batch)
{
    (void)worker;
    for (const struct aux_branch *branch = batch->branches; branch < batch->branches + batch->count;
         branch++)
        fprintf(((struct printer *)self)->out,
                "branch\t%d\t%" PRIu64 "\t%" PRIx64 "\t%" PRIx64 "\t%" PRIx64 "\n",
                batch->context->tid, branch->time, branch->from, branch->to, branch->flags);
    return count_line(self);
}

int print_worker_gap(void *self, unsigned worker, const struct aux_gap_info *gap)
{
    (void)worker;
    return print_gap(self, gap);
}

void print_totals(FILE *out, const struct aux_totals *totals)
{
    fprintf(out, "totals\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n",
            totals->instructions, totals->taken_branches, totals->calls, totals->gaps);
}

void print_contents(FILE *out, const struct aux_trace *trace)
{
    char text[256];
    if (aux_trace_describe(trace, text, sizeof text))
        fprintf(out, "trace\t%s\n", text);
    struct aux_machine_info machine = {.size = sizeof machine};
    for (size_t i = 0; aux_trace_machine(trace, i, &machine); i++)
        fprintf(out, "machine\t%d\t%u\n", machine.pid, machine.is_guest);
    struct aux_thread_info thread = {.size = sizeof thread};
    for (size_t i = 0; aux_trace_thread(trace, i, &thread); i++)
        fprintf(out, "thread\t%d\t%d\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n", thread.pid,
                thread.tid, thread.comm, thread.instructions, thread.taken_branches, thread.calls);
    struct aux_event_info event = {.size = sizeof event};
    for (size_t i = 0; aux_trace_event(trace, i, &event); i++)
        fprintf(out, "event\t%s\t%u\n", event.name,
                ((const struct perf_event_attr *)event.attr)->type);
    for (size_t i = 0; aux_trace_warning(trace, i); i++)
        fprintf(out, "warning\t%s\n", aux_trace_warning(trace, i));
}

bool print_error(FILE *out, struct aux_error *error)
{
    if (!error)
        return false;
    fprintf(out, "error\t%d\t%d\t%s\n", aux_error_kind_of(error), aux_error_errno(error),
            aux_error_message(error));
    aux_error_free(error);
    return true;
}

void *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END))
        err(1, "%s", path);
    *size = (size_t)ftell(file);
    rewind(file);
    void *bytes = malloc(*size + !*size);
    if (!bytes || fread(bytes, 1, *size, file) != *size)
        err(1, "%s", path);
    fclose(file);
    return bytes;
}
