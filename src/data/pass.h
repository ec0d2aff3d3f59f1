/* A pass over the records of one file or pipe, in their own order. It can pause between two. */
#pragma once

#include "data/decompress.h"
#include "data/recording.h"

enum aux_zstd_state {
    AUX_ZSTD_SOUND,
    AUX_ZSTD_INTERRUPTED, /* Bytes were skipped, and may have been part of the stream. */
    AUX_ZSTD_ABANDONED,   /* A warning has said that the rest is lost. */
};

/* Start one with the first group of members, and the rest zero. */
struct aux_pass {
    struct aux_recording *recording;
    aux_record_visitor *visit;
    void *self;
    struct aux_bytes file; /* Empty for a pipe. */
    uint64_t offset;       /* Of the next record. */
    uint64_t end;          /* Where the records should end. The file may end sooner. */
    bool survey;           /* Another pass will follow, so this one leaves the recording alone. */
    bool cut;              /* A warning has said that the records end early. */

    struct aux_decompressor decompressor;
    enum aux_zstd_state zstd;
    uint64_t last_compressed; /* The offset of the latest compressed record. */
    uint8_t *swapped;         /* Room for a record in our byte order. */
};

void aux_pass_deinit(struct aux_pass *pass);

/*
 * Reads the next record of the file, and those that it holds. They should run to exactly `limit`,
 * which damage skips to.
 */
AUX_MUST_USE struct aux_error *aux_pass_step(struct aux_pass *pass, uint64_t limit);
/* Warns of a compressed record that has been left half read. */
AUX_MUST_USE struct aux_error *aux_pass_finish(struct aux_pass *pass);

/* Visits the records of the recording's own file, which in a directory is `data`, or its pipe. */
AUX_MUST_USE struct aux_error *aux_pass_main(struct aux_recording *recording,
                                             aux_record_visitor *visit, void *self);
