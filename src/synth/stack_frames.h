/* The frames of one stack, and the searches for the one in which control has turned up. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "synth/stack_site.h"

enum {
    AUX_STACK_MOST_FRAMES = 1 << 18, /* Beyond it, the outer half is dropped. */
};

#define AUX_NO_FRAME SIZE_MAX

enum aux_frame_kind {
    AUX_FRAME_CALL,
    AUX_FRAME_SYSCALL,
    AUX_FRAME_INTERRUPT,
    AUX_FRAME_VM_ENTRY,
    AUX_FRAME_SIGNAL,
    AUX_FRAME_SIGNAL_DONE, /* The handler has returned, and sigreturn comes next. */
};

/* A function that waits for control to come back. */
struct aux_frame {
    uint64_t resume; /* The return address. */
    uint64_t callee;
    uint64_t calls; /* A Bloom filter of the return addresses of all its calls so far. */
    enum aux_frame_kind kind;
};

/* All zeros is an empty one. */
struct aux_frames {
    AUX_VEC(struct aux_frame) list; /* Outermost first. */
    uint64_t calls;                 /* Of the function that is running. */
    /*
     * How many functions, from the outermost, have stayed on the stack since someone last set this
     * to SIZE_MAX. The one that runs counts too, so 0 means that the whole stack was replaced.
     */
    size_t kept;
};

/* A call that never returns can be the last instruction of its function. */
static inline uint64_t aux_frame_waits_at(const struct aux_frame *frame)
{
    return frame->resume - (frame->kind == AUX_FRAME_CALL);
}

static inline uint64_t aux_frame_call_bits(uint64_t resume)
{
    const size_t hash = aux_hash(resume, 12);
    return UINT64_C(1) << (hash >> 6) | UINT64_C(1) << (hash & 63);
}

/* There must be room. */
static inline void aux_frames_put(struct aux_frames *frames, enum aux_frame_kind kind,
                                  uint64_t resume, uint64_t callee)
{
    frames->list.items[frames->list.count++] =
        (struct aux_frame){resume, callee, frames->calls | aux_frame_call_bits(resume), kind};
    frames->calls = 0;
}

/* The function of frame `index` runs again, and those inside it are gone. */
static inline void aux_frames_return(struct aux_frames *frames, size_t index)
{
    frames->calls = frames->list.items[index].calls;
    frames->list.count = index;
    frames->kept = AUX_MIN(frames->kept, index + 1);
}

static inline void aux_frames_clear(struct aux_frames *frames)
{
    frames->list.count = frames->kept = 0;
    frames->calls = 0;
}

/* Notes that a longjmp() has come to `site`, in the function that is running. */
void aux_frames_spend_setjmp(struct aux_frames *frames, const struct aux_site *site);

/* Whether `frames` are the outer frames of `other`. */
bool aux_frames_lead(const struct aux_frames *frames, const struct aux_frames *other);

/* Each is false when memory runs out. */
AUX_MUST_USE bool aux_frames_push(struct aux_frames *frames, enum aux_frame_kind kind,
                                  uint64_t resume, uint64_t callee);
/* Adds the frames of `other` from `first` up to `end`. */
AUX_MUST_USE bool aux_frames_append(struct aux_frames *frames, const struct aux_frames *other,
                                    size_t first, size_t end);

/* Each gives an index, or AUX_NO_FRAME. */

/* The innermost that returns to `address`, among the innermost `most`. */
size_t aux_frames_find_return(const struct aux_frames *frames, uint64_t address, size_t most);
/* The innermost that has `site` as the landing pad of its call. */
size_t aux_frames_find_catcher(const struct aux_frames *frames, const struct aux_site *site);
/*
 * The innermost, among the innermost `most`, that has made the call before `site`: to setjmp().
 * One that has been jumped to since then comes last, as it is likely to be passing an error on.
 */
size_t aux_frames_find_setter(const struct aux_frames *frames, const struct aux_site *site,
                              size_t most);
/* The innermost and the outermost that belong to the function of `site`. */
size_t aux_frames_find_inner(const struct aux_frames *frames, const struct aux_site *site);
size_t aux_frames_find_outer(const struct aux_frames *frames, const struct aux_site *site);
