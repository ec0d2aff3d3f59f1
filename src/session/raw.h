/* A bare trace: a buffer on its own, or one to be found in an image of physical memory. */
#pragma once

#include "sink/dump.h"

struct aux_session;

/* All zeros for an input that is the buffer itself. */
struct aux_dump_options {
    bool has_output_base, has_output_mask, has_memory_base;
    struct aux_pt_output output;
    bool has_etr_base, has_etr_size, has_etr_write_pointer, has_etr_catu;
    bool etr_is_scattered;
    struct aux_etr_output etr; /* Its `kind` follows from the flags. */
    uint64_t memory_base;      /* The physical address of a flat image's first byte. */
};

/* `format` is what follows --raw, or NULL. */
AUX_MUST_USE struct aux_error *aux_raw_check_options(const struct aux_dump_options *dump,
                                                     const char *format);
/* Maps the input, queues the trace in it, loads the code and creates the decoder. */
AUX_MUST_USE struct aux_error *aux_raw_open(struct aux_session *session);
