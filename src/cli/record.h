/* The parts of `auxtrace record`. */
#pragma once

#include "record/recorder.h"

enum {
    CLI_RECORD_FAILED = 125 /* Any other status may be the command's. */
};

struct cli_record {
    struct aux_record_options options;
    const char *output; /* A path, or "-". */
    bool kcore, no_cache, quiet, check;
    struct aux_text cache_path, filters;
};

/* Exits after --help, or a mistake. */
void cli_record_parse(struct cli_record *record, int argc, char **argv);

/* Records a known workload and decodes it. Returns the exit status. */
int cli_record_check(struct cli_record *record);
/* That workload. */
int cli_record_check_workload(void);

/* Each of these writes a line or two on stderr. */
void cli_record_tell_unit(const struct aux_record_report *report, enum aux_unit_choice choice);
void cli_record_tell_snapshot(void *self, const struct aux_snapshot *snapshot);
void cli_record_tell_totals(const struct aux_record_report *report, const char *output);
void cli_record_tell_problems(const struct aux_record_report *report,
                              const struct aux_record_options *options);
