/* What the recorder tells its user. It all goes to stderr, since stdout is the command's. */
#include "cli/record.h"
#include "cli/terminal.h"
#include "export/words.h"

#include <inttypes.h>
#include <stdio.h>

static void tell(struct aux_text *text)
{
    cli_note("%s", aux_text_string(text));
    aux_text_deinit(text);
}

void cli_record_tell_unit(const struct aux_record_report *report, enum aux_unit_choice choice)
{
    const struct aux_unit *unit = report->unit;
    const char *why = report->why_not_hardware;
    if (!why && choice != AUX_UNIT_AUTO)
        why = "--unit asks for it";
    if (!why)
        why = unit->trace_type ? "this machine has it" : "-e names events of the kernel's";
    cli_note("recording with the %s unit (%s), because %s", unit->type->name, unit->description,
             why);
}

static void add_duration(struct aux_text *text, uint64_t ns)
{
    if (ns < 1000000)
        aux_text_printf(text, "%.1f us", (double)ns / 1e3);
    else if (ns < 1000000000)
        aux_text_printf(text, "%.2f ms", (double)ns / 1e6);
    else
        aux_text_printf(text, "%.3f s", (double)ns / 1e9);
}

static void add_cause(struct aux_text *text, const struct aux_mark *mark)
{
    static const char *const causes[] = {
        [AUX_MARK_REQUEST] = "on request",
        [AUX_MARK_TRIGGER] = "at the trigger",
        [AUX_MARK_EXIT] = "at the end",
        [AUX_MARK_CRASH] = "at the crash",
    };
    aux_text_printf(text, "snapshot %s", causes[mark->cause]);
    if (mark->signal)
        aux_text_printf(text, " (SIG%s)", sigabbrev_np((int)mark->signal));
    if (mark->tid > 0 && mark->cause != AUX_MARK_EXIT)
        aux_text_printf(text, " in thread %d", mark->tid);
    if (mark->duration) {
        aux_text_add(text, ", after a call of ");
        add_duration(text, mark->duration);
    }
}

void cli_record_tell_snapshot(void *self, const struct aux_snapshot *snapshot)
{
    const struct aux_unit *unit = aux_recorder_report(self).unit;
    const uint64_t end = snapshot->mark.time;
    struct aux_text text = {0};
    add_cause(&text, &snapshot->mark);
    aux_text_add(&text, ": ");
    aux_text_count(&text, snapshot->bytes, 0);
    aux_text_add(&text, " bytes");
    if (snapshot->first_time && snapshot->first_time <= end) {
        aux_text_add(&text, " kept ");
        add_duration(&text, end - snapshot->first_time);
        aux_text_add(&text, unit->virtual_clock ? " of virtual time, from " : ", from ");
        aux_text_time(&text, snapshot->first_time);
        aux_text_add(&text, " to ");
        aux_text_time(&text, end);
        if (snapshot->whole_time > snapshot->first_time && snapshot->whole_time <= end) {
            aux_text_add(&text, "; the busiest ring kept the last ");
            add_duration(&text, end - snapshot->whole_time);
        }
    }
    tell(&text);
    if (snapshot->unsynced)
        cli_warn("the trace of %u ring%s has no sync point, so it cannot be decoded; keep at least "
                 "two sync periods, with a larger size in -S and -m ,SIZE or a lower psb_period or "
                 "sync_period",
                 snapshot->unsynced, aux_plural(snapshot->unsynced));
    if (end && snapshot->whole_time > end - snapshot->mark.duration)
        cli_warn("the ring no longer held all of %s; raise its size with -m ,SIZE",
                 snapshot->mark.duration ? "that call" : "the trace up to that point");
}

void cli_record_tell_totals(const struct aux_record_report *report, const char *output)
{
    const struct aux_data_totals *totals = &report->totals;
    struct aux_text text = {0};
    aux_text_add(&text, "wrote ");
    aux_text_count(&text, totals->file_bytes, 0);
    aux_text_printf(&text, " bytes to %s", output);
    if (report->unit->trace_type) {
        aux_text_add(&text, ", of which ");
        aux_text_count(&text, totals->trace_bytes, 0);
        aux_text_add(&text, " are trace");
    }
    if (totals->before_compression) {
        aux_text_add(&text, "; compressed ");
        aux_text_count(&text, totals->before_compression, 0);
        aux_text_add(&text, " bytes of records to ");
        aux_text_count(&text, totals->after_compression, 0);
    }
    tell(&text);
}

void cli_record_tell_problems(const struct aux_record_report *report,
                              const struct aux_record_options *options)
{
    if (report->note)
        cli_warn("%s", report->note);
    if (report->truncations)
        cli_warn("trace was lost %" PRIu64 " time%s because a ring was full; raise its size with "
                 "-m ,SIZE, or trace less with --filter",
                 report->truncations, aux_plural(report->truncations));
    if (report->lost_records)
        cli_warn("%" PRIu64 " records were lost because a ring was full; raise its size with -m",
                 report->lost_records);
    if (report->cache_problem)
        cli_warn("not every binary was kept, so a rebuild may spoil the trace (%s); name another "
                 "place with --buildid-dir",
                 report->cache_problem);
    if (report->without_id)
        cli_warn("%s has no build id, so it was not kept and a rebuild will spoil the trace; link "
                 "it with -Wl,--build-id, or run `auxtrace pack` before rebuilding",
                 report->without_id);
    if (options->snapshot.trigger && !report->triggers)
        cli_warn("the trigger %s never fired, so the trace is that of the end of the run",
                 options->snapshot.trigger);
}
