/* The commands. Each takes its own arguments, with its name first, and returns the exit status. */
#pragma once

enum cli_status {
    CLI_DONE = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
    CLI_GAPS = 3,
};

int cli_calls(int argc, char **argv);
int cli_dump(int argc, char **argv);
int cli_export(int argc, char **argv);
int cli_info(int argc, char **argv);
int cli_inject(int argc, char **argv);
int cli_last(int argc, char **argv);
int cli_merge(int argc, char **argv);
int cli_pack(int argc, char **argv);
int cli_record(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_script(int argc, char **argv);
int cli_stats(int argc, char **argv);
