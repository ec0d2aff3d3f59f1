/*
 * The writing side: an AUX ring that is filled as trace hardware fills one, through its tables.
 *
 * The sink, its tables, its ring and the words aux_head and aux_tail may all lie in memory that
 * processes share. They hold physical addresses, which each process resolves in its own window.
 * Head and tail count bytes since the start and never wrap; byte n lies at n % size in the ring.
 * The writer stores the head with release order after the bytes. The reader loads it with acquire
 * order, takes the bytes, and stores the tail with release order. The head is the only record of
 * progress, so it is right whenever the writer is killed.
 *
 * A sink has one writer at a time (see sink/shared.h for several). Only init allocates, and only
 * an error.
 */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    AUX_SINK_PAGE = 4096
};

enum aux_sink_kind {
    AUX_SINK_TOPA,
    AUX_SINK_SINGLE_RANGE, /* Cannot stop, so for snapshots only. Aligned to its size. */
    AUX_SINK_ETR_FLAT,
    AUX_SINK_ETR_SG,
    AUX_SINK_ETR_CATU,
};

/* Where this process has mapped the memory: physical address n is data[n]. Page-aligned. */
struct aux_window {
    uint8_t *data;
    uint64_t size;
};

struct aux_sink_setup {
    enum aux_sink_kind kind;
    bool snapshot; /* Ignore the tail, and overwrite the oldest bytes. */
    uint64_t size; /* Of the ring: whole pages. */
    uint64_t data; /* The ring's address: page-aligned, and not 0. */
    /* If not NULL, the address of each page, in place of `data`. For the kinds with tables. */
    const uint64_t *pages;
    uint64_t tables;     /* Of aux_sink_table_size() bytes: page-aligned, and not 0. */
    uint64_t head, tail; /* Addresses of aux_head and aux_tail, as in a perf_event_mmap_page. */
    uint64_t watermark;  /* Wake the reader after about so many bytes. 0 is half the ring. */
    /*
     * ToPA regions are as large as their alignment allows, up to this. 0 is an eighth of the ring.
     * ToPA stops only between regions, so up to one region of a ring can go unused.
     */
    uint64_t max_region;
};

/* A contiguous part of the ring, and the table entry that gives it. */
struct aux_sink_region {
    uint64_t table, index;
    uint64_t address, size;
    uint64_t position; /* The head at its first byte. */
};

/* Private to this folder. */
struct aux_sink {
    enum aux_sink_kind kind;
    bool snapshot;
    uint64_t size, watermark;
    uint64_t base;            /* The address of the first table, or of a ring that has none. */
    uint64_t head, tail;      /* Addresses. */
    _Atomic uint64_t claimed; /* The writer has touched no byte from this position on. */

    /* The rest follows from the head and the tail: see aux_sink_resume(). */
    struct aux_sink_region region;
    uint64_t stop, wakeup;          /* Positions. */
    uint64_t stop_entry, int_entry; /* Addresses of the marked ToPA entries, or 0. */
};

struct aux_sink_room {
    uint8_t *data;
    size_t size;
};

/* Enough for the tables of any ring of `size` bytes, in whole pages. 0 if the kind has none. */
uint64_t aux_sink_table_size(enum aux_sink_kind kind, uint64_t size);
/* Writes the tables, and zeroes the head and the tail. */
AUX_MUST_USE struct aux_error *aux_sink_init(struct aux_sink *sink, struct aux_window window,
                                             const struct aux_sink_setup *setup);
/* Carries on at the head. For a writer that takes over from one that may have been killed. */
void aux_sink_resume(struct aux_sink *sink, struct aux_window window);

/*
 * Whether `size` more bytes can be written, in however many pieces. If not, the sink is full: wake
 * the reader, then wait and ask again, or drop the bytes and report the loss. A snapshot is never
 * full. With the default regions, half the ring always fits once the reader has caught up.
 */
bool aux_sink_fits(struct aux_sink *sink, struct aux_window window, uint64_t size);

/*
 * The contiguous room at the head, at most `wanted` bytes. It can be as small as 1 byte at the end
 * of a region, and is empty only if the sink is full. In a snapshot, the old bytes in it are lost.
 */
struct aux_sink_room aux_sink_room(struct aux_sink *sink, struct aux_window window, size_t wanted);
/* Publishes the first `size` bytes of the room. True on an interrupt: wake the reader. */
bool aux_sink_commit(struct aux_sink *sink, struct aux_window window, size_t size);

/*
 * Copies and publishes bytes until the sink is full, and returns how many. Sets `*wake` on an
 * interrupt, and otherwise leaves it alone.
 */
size_t aux_sink_write(struct aux_sink *sink, struct aux_window window, const void *data,
                      size_t size, bool *wake);

/* For anyone, at any time. */
uint64_t aux_sink_head(const struct aux_sink *sink, struct aux_window window);
/*
 * The position of the oldest byte that the writer has not begun to overwrite. To take a snapshot
 * while it runs: load the head, copy the ring, call this, and keep only the bytes from here on.
 */
uint64_t aux_sink_oldest(struct aux_sink *sink);
