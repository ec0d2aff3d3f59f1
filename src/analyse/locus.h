/* An address in the terms of a report: its function, its binary and its line. */
#pragma once

#include "flow/event.h"
#include "machine/scope.h"

/* The strings last as long as the scopes that it was found with. */
struct aux_locus {
    uint64_t address;          /* 0 if there is no such place, and then nothing else is set. */
    const char *function;      /* The one that has the frame. */
    struct aux_binary *binary; /* NULL if nothing is mapped there. */
    uint64_t file_offset;
    bool has_symbol;
    uint64_t symbol_offset;
    struct aux_source_frame source; /* The innermost. */
};

/* An address and what gives it its meaning. */
struct aux_whence {
    struct aux_view view;
    uint64_t address;
    bool is_after; /* It follows the instruction that is meant, as a return address does. */
};

/* False when memory runs out. */
AUX_MUST_USE bool aux_locus_find(struct aux_scopes *scopes, const struct aux_whence *whence,
                                 struct aux_locus *locus);
/* As aux_binary_source_frames(), for the instruction that `whence` means. */
size_t aux_whence_frames(const struct aux_whence *whence,
                         struct aux_source_frame frames[AUX_MAX_SOURCE_FRAMES]);

/* Whether a frame that opens right after this run is an interrupt's or a signal's. */
static inline bool aux_may_precede_handler(const struct aux_event *run)
{
    return run->flags & AUX_FLAG_ASYNC || (run->flags & (AUX_FLAG_SYSCALL | AUX_FLAG_INTERRUPT) &&
                                           run->flags & (AUX_FLAG_TRACE_END | AUX_FLAG_RETURN));
}
