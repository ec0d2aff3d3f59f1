/* What already runs, as the records that the kernel would have written for it. */
#pragma once

#include "record/records.h"
#include "record/system.h"

/* The process that a thread is in, or 0 if it is gone. */
int32_t aux_process_of(int32_t tid);
/* Appends the threads of a process, as far as it is still there. */
AUX_MUST_USE struct aux_error *aux_threads_of(int32_t pid, aux_id_list *tids);

/* Where a process has the code at `file_offset` of `path`, or 0. */
uint64_t aux_address_in(int32_t pid, const char *path, uint64_t file_offset);

/* These append records with a trailer of zeros, which sorts them before all real ones. */
void aux_put_thread(struct aux_text *records, int32_t pid, int32_t tid);
/* Its threads, and the code that it has mapped. */
void aux_put_process(struct aux_text *records, int32_t pid);
/* The kernel's code and its modules, unless their addresses are hidden. */
void aux_put_kernel(struct aux_text *records);

struct aux_build_id aux_kernel_build_id(void);
