/* One input, with all that is known about it: its header, its machine and its queues of trace. */
#pragma once

#include "base/watch.h"
#include "queue/queue.h"
#include "session/folder.h"
#include "session/raw.h"
#include "session/records.h"
#include "session/selection.h"

struct aux_image {
    const char *path;
    uint64_t address;
};

enum aux_source {
    AUX_SOURCE_PATH,
    /* With these, the input is only a name for messages, and is neither a pack nor bare. */
    AUX_SOURCE_DESCRIPTOR,
    AUX_SOURCE_MEMORY,
};

/* The strings and the memory outlive the session. */
struct aux_session_options {
    const char *input;
    enum aux_source source;
    int descriptor;
    struct aux_bytes memory;
    struct aux_search_path search;
    const char *raw_format; /* If not NULL, the input is a bare trace, of the code in `images`. */
    AUX_VEC(struct aux_image) images;
    struct aux_dump_options dump;
    const char *cpuid, *address_filter; /* See struct aux_format_setup. */
    const char *registers, *framing;
    bool ignore_clock, trust_clock;
    unsigned workers;   /* For demultiplexing. 0 is as 1. */
    bool spools_input;  /* A pipe is copied to its end first, so that `recording->file` is whole. */
    bool keeps_records; /* aux_session_load() keeps them, for the consumers that come after it. */

    /* If not NULL, is asked first for the decoder of a recording, and may leave it NULL. */
    struct aux_error *(*create_decoder)(void *self, uint32_t type,
                                        const struct aux_format_setup *setup,
                                        struct aux_decoder **decoder);
    void *decoder_self;
};

struct aux_session {
    const struct aux_session_options *options;
    const char *name;                /* Of the input, for messages. */
    struct aux_recording *recording; /* NULL for a bare trace, and for a snapshot folder. */
    struct aux_folder *folder;       /* NULL unless the input is one, or a pack of one. */
    struct aux_pack *pack;           /* NULL unless the input is one. */
    struct aux_bytes raw;            /* Its file, */
    struct aux_ranges raw_trace;     /* and the trace within that. */
    struct aux_watch watch;          /* Of the input. */

    struct aux_machine machine;
    struct aux_queues queues;
    struct aux_decoder *decoder; /* NULL if there is no trace, or none that we decode. */
    bool has_foreign_decoder;    /* The options made it, so it takes only whole segments. */
    bool has_trace_type;
    uint32_t trace_type;

    struct aux_record_log kept; /* If the options ask for that. */
    bool loaded;                /* Every record has been read. */
    bool spent;                 /* It is decoded as it is read, and drops what is done. */

    bool has_partial_trace; /* An AUX record has said that its trace has holes. */
    uint64_t record_count;
    uint64_t lost_records;          /* That the kernel dropped. */
    uint64_t first_time, last_time; /* Of the records, or 0. */
};

/* Opens the input and reads its header. */
AUX_MUST_USE struct aux_error *aux_session_open(const struct aux_session_options *options,
                                                struct aux_session **result);
void aux_session_close(struct aux_session *session);

/* Takes in one record. For those who read the recording themselves, in place of loading it. */
AUX_MUST_USE struct aux_error *aux_session_apply(struct aux_session *session,
                                                 const struct aux_record *record);
/* The pass over the sideband. After it, the session is constant. */
AUX_MUST_USE struct aux_error *aux_session_load(struct aux_session *session);
/* The same, with a visitor that applies each record itself, and may do more. */
AUX_MUST_USE struct aux_error *aux_session_load_with(struct aux_session *session,
                                                     aux_record_visitor *visit, void *self);

/* Completes the model and the queues, for those who have applied the records themselves. */
AUX_MUST_USE struct aux_error *aux_session_finish(struct aux_session *session);
/* Gives up the memory of some trace, which must not be read again. Any worker may call it. */
void aux_session_release(struct aux_session *session, const struct aux_piece *pieces, size_t count);

/*
 * Fails if a result cannot be trusted: a file has shrunk, or a name or a line was lost for lack of
 * memory. Call it before a result is given out. It passes on `error`, unless it finds its cause.
 * `session` may be NULL.
 */
AUX_MUST_USE struct aux_error *aux_session_verify(const struct aux_session *session,
                                                  struct aux_error *error);
/* Whether it has trace of which nothing at all can be made, so that to go on would hide that. */
bool aux_session_is_unreadable(const struct aux_session *session);
/* Says why the session has no flow to decode, if that is known by now. */
AUX_MUST_USE struct aux_error *aux_session_check_flow(const struct aux_session *session);
/* Says why the selection cannot apply to the session's trace, if it cannot. */
AUX_MUST_USE struct aux_error *aux_session_check_selection(const struct aux_session *session,
                                                           const struct aux_selection *selection);
