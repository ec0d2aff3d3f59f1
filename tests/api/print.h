/* Callbacks that print what they get, as lines whose fields lie between tabs. */
#pragma once

#include <auxtrace/auxtrace.h>

#include <stdatomic.h>
#include <stdio.h>

/* The `self` of each. */
struct printer {
    FILE *out;
    atomic_long lines_left; /* The callbacks ask to stop when it runs out. */
};

int print_sample(void *self, const struct aux_sample_info *sample);
int print_gap(void *self, const struct aux_gap_info *gap);
int print_record(void *self, const struct aux_record_info *record);
int print_packet(void *self, const struct aux_packet_info *packet);
int print_branches(void *self, unsigned worker, const struct aux_branch_batch *batch);
int print_worker_gap(void *self, unsigned worker, const struct aux_gap_info *gap);

void print_totals(FILE *out, const struct aux_totals *totals);
void print_contents(FILE *out, const struct aux_trace *trace);
/* Frees it, and says whether there was one. */
bool print_error(FILE *out, struct aux_error *error);

/* Exits if it cannot. The caller frees the bytes. */
void *read_file(const char *path, size_t *size);
