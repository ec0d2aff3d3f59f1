/* A perf.data file: what its header says, and its records. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/table.h"
#include "base/vec.h"
#include "data/header.h"
#include "data/note.h"
#include "data/record.h"
#include "data/timebase.h"

/* An event that was recorded. */
struct aux_attr {
    struct perf_event_attr attr; /* Cut or zero-filled to the size that we know. */
    const char *name;            /* The file's, or else the one that perf would make up. */
    bool named;                  /* The name is the file's. */
    bool in_counter_group;       /* A member of its group has branch counters, so all carry them. */
    struct aux_bytes bytes;      /* The attr at the size that the file gives it. */
    struct aux_bytes ids;        /* A word for each instance. */
    struct tep_event *format;    /* A tracepoint's, or NULL. */
};

/* From ID_INDEX: where one instance of an event was opened. */
struct aux_instance {
    uint32_t queue; /* As in struct aux_buffer_record. */
    int32_t cpu, tid;
    int32_t machine_pid, vcpu; /* As in struct aux_origin. */
};

struct aux_named_build_id {
    const char *path;
    struct aux_build_id id;
    int32_t owner; /* -1 for the host. For a guest, its hypervisor's pid or 0. */
    bool kernel;
};

struct aux_feature_section {
    unsigned feature;
    struct aux_bytes contents;
};

/* A data.N file of a directory. */
struct aux_part {
    const char *name;
    struct aux_bytes bytes;
};

/* What the feature sections say. A string that the file lacks is NULL, and a number is 0. */
struct aux_features {
    const char *hostname, *os_release, *perf_version, *arch, *cpu_description, *cpuid, *command;
    uint32_t cpu_count;
    uint64_t first_sample_time, last_sample_time;
    AUX_VEC(struct aux_named_build_id) build_ids;
    AUX_VEC(struct aux_feature_section) sections; /* In file form, each that is whole. */

    /* From our recorder's notes, so complete only once the records have been read. */
    bool virtual_clock;             /* Times come from the software unit's model. */
    AUX_VEC(struct aux_mark) marks; /* One for each snapshot, or else for a crash. */
};

/*
 * A file in pipe form brings its events and features as records, so all of this is complete only
 * once the records have been read.
 */
struct aux_recording {
    const char *name;      /* For messages. */
    const char *directory; /* The path of a --threads or --kcore recording, or NULL. */
    bool streaming;        /* Records are read as they arrive, so a read can wait. */
    bool cut_short;        /* It is truncated or unfinished, as a warning says. */
    uint64_t size; /* Of all its files. When streaming, known once the records have been read. */
    struct aux_bytes file; /* Empty when streaming. */
    AUX_VEC(struct aux_attr *) attrs;
    struct aux_features features;
    struct aux_timebase timebase;   /* From TIME_CONV. */
    AUX_VEC(const char *) warnings; /* Damage that was read past, each with its offset and cause. */
    struct aux_arena arena;

    /* The rest is private to this folder. */
    struct aux_header header;
    struct aux_section buffer_index; /* The AUXTRACE feature. */
    struct aux_table attrs_by_id;    /* struct aux_attr */
    struct aux_table instances;      /* struct aux_instance, by id. */
    AUX_VEC(struct aux_part) parts;
    const char *part_name; /* Of the one that is being read, for warnings. */
    struct aux_pipe *pipe; /* Of any input that is not a regular file. */
    struct tep_handle *tracepoints;
    AUX_VEC(const char *) event_names; /* In the order of `attrs`, which may arrive later. */
    bool mixed_layouts;                /* The events differ in the fields that give an origin. */
    bool grouped;                      /* GROUP_DESC has been read. */
    bool mapped;                       /* `file` is ours to unmap. */

    /* What limits.h counts. */
    struct aux_table high_cpus;
    uint64_t packed, unpacked; /* Bytes of compressed records, and of those within them. */
    size_t event_types;        /* EVENT_TYPE records. */
};

typedef struct aux_error *aux_record_visitor(void *self, const struct aux_record *record);

/*
 * Opens a file, a directory, a FIFO, or standard input for "-", and reads the header. File form has
 * its features last, so a pipe that brings it is first copied to its end.
 */
AUX_MUST_USE struct aux_error *aux_recording_open(const char *path, struct aux_recording **result);
/* The same for a descriptor, from its position on. The caller may close it at once. */
AUX_MUST_USE struct aux_error *aux_recording_open_descriptor(const char *name, int descriptor,
                                                             struct aux_recording **result);
/* The same for a file in memory, which must outlast the recording. */
AUX_MUST_USE struct aux_error *aux_recording_open_memory(const char *name, struct aux_bytes file,
                                                         struct aux_recording **result);
/* The same for the files of a directory in memory: `file` is its `data`. */
AUX_MUST_USE struct aux_error *aux_recording_open_parts(const char *name, struct aux_bytes file,
                                                        const struct aux_part *parts, size_t count,
                                                        struct aux_recording **result);
void aux_recording_close(struct aux_recording *recording);

/*
 * Visits each record in the order of the file, a compressed record before those that it holds, and
 * a directory's files one after another.
 *
 * Damage gives a warning, not an error. A record with bad contents is left out. One that hides
 * where the next starts ends the reading, unless the AUX index knows a later buffer. A buffer that
 * the end of the file cuts is visited as far as it goes. A recording is read once.
 */
AUX_MUST_USE struct aux_error *aux_recording_read(struct aux_recording *recording,
                                                  aux_record_visitor *visit, void *self);

/*
 * The same, with the records that have a time sorted by it, stably. The others are visited as they
 * are met. Memory is bounded by two of the file's rounds. A FINISHED_ROUND has as its time that up
 * to which every record with a time has now been visited.
 */
AUX_MUST_USE struct aux_error *aux_recording_read_ordered(struct aux_recording *recording,
                                                          aux_record_visitor *visit, void *self);

/* Whether reading can go on without waiting for input. */
bool aux_recording_ready(const struct aux_recording *recording);

/*
 * Gives up the memory of a buffer's trace, or of a part of it, which must not be read or released
 * again. Any thread may call it.
 */
void aux_recording_release(struct aux_recording *recording, struct aux_bytes trace);
/* Only takes it out of memory. It can still be read. */
void aux_recording_evict(struct aux_recording *recording, struct aux_bytes trace);

/*
 * Parses the kept bytes of a record again, without its payload or its offset in the file. It
 * changes nothing, so any threads may call it during a visit or after the reading. False only for
 * bytes that were not visited.
 */
bool aux_recording_reparse(const struct aux_recording *recording, struct aux_bytes bytes,
                           struct aux_record *record);

/* Points `bytes` at a copy that lasts while the recording is open, and returns it, or NULL. */
uint8_t *aux_recording_copy(struct aux_recording *recording, struct aux_bytes *bytes);

/* NULL if no ID_INDEX has listed the id. */
static inline const struct aux_instance *
aux_recording_instance(const struct aux_recording *recording, uint64_t id)
{
    return aux_table_get(&recording->instances, id);
}

/* A record with no CPU still has the id of an event that was opened on one. Otherwise -1. */
static inline int32_t aux_origin_cpu(const struct aux_recording *recording,
                                     const struct aux_origin *origin)
{
    const struct aux_instance *instance =
        origin->cpu < 0 ? aux_recording_instance(recording, origin->id) : NULL;
    return instance ? instance->cpu : origin->cpu;
}
