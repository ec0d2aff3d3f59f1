/*
 * Usage: libipt_count PERF_DATA SYMFS
 *
 * The baseline: counts the instructions of a one-process, one-queue trace with libipt's block
 * decoder, set up to be as fast as it can be. Blocks run on through calls and jumps, no tick events
 * or errata workarounds are asked for, and the section cache never evicts, so each binary's block
 * cache is built once. Only the reading of perf.data is ours.
 */
#include "base/text.h"
#include "data/recording.h"

#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>

struct trace {
    const char *symfs;
    struct pt_image_section_cache *sections;
    struct pt_image *image;
    struct aux_text stream; /* libipt needs the buffers in one piece. */
    uint64_t start;         /* The ring offset of the stream's first byte. */
    uint32_t queue;
};

static struct aux_error *libipt_error(int status, const char *subject)
{
    return aux_error_create(AUX_ERROR_INPUT, "%s: %s", subject, pt_errstr(pt_errcode(status)));
}

static struct aux_error *add_mapping(struct trace *trace, const struct aux_mmap_record *map)
{
    char *path;
    AUX_TRY_ALLOC(asprintf(&path, "%s%s", trace->symfs, map->path) >= 0);
    int status =
        pt_iscache_add_file(trace->sections, path, map->file_offset, map->size, map->start);
    if (status >= 0)
        status = pt_image_add_cached(trace->image, trace->sections, status, NULL);
    struct aux_error *const error = status < 0 ? libipt_error(status, path) : NULL;
    free(path);
    return error;
}

static struct aux_error *add_buffer(struct trace *trace, const struct aux_buffer_record *buffer)
{
    if (!trace->stream.count) {
        trace->start = buffer->offset;
        trace->queue = buffer->queue;
    }
    const uint64_t position = buffer->offset - trace->start;
    if (buffer->queue != trace->queue || position > trace->stream.count)
        return aux_error_create(AUX_ERROR_UNSUPPORTED, "the trace is not one unbroken queue");

    trace->stream.count = position; /* Drops the padding of the buffer before. */
    aux_text_append(&trace->stream, (const char *)buffer->trace.data, buffer->trace.size);
    return trace->stream.failed ? aux_error_memory() : NULL;
}

static struct aux_error *visit(void *self, const struct aux_record *record)
{
    const bool maps = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
    if (maps && record->mmap.executable)
        return add_mapping(self, &record->mmap);
    return record->type == AUX_RECORD_AUXTRACE ? add_buffer(self, &record->buffer) : NULL;
}

/* Returns the status that ended the walk, which is -pte_eos if it got through the whole trace. */
static int walk(struct pt_block_decoder *decoder, uint64_t *instructions)
{
    int status = pt_blk_sync_forward(decoder);
    while (status >= 0) {
        if (status & pts_event_pending) {
            struct pt_event event;
            status = pt_blk_event(decoder, &event, sizeof event);
        } else {
            struct pt_block block;
            block.ninsn = 0;
            status = pt_blk_next(decoder, &block, sizeof block);
            *instructions += block.ninsn;
        }
    }
    return status;
}

static struct aux_error *decode(const struct trace *trace, uint64_t *instructions)
{
    if (!trace->stream.count)
        return aux_error_create(AUX_ERROR_INPUT, "the file holds no trace");

    struct pt_config config;
    pt_config_init(&config);
    config.begin = (uint8_t *)trace->stream.items;
    config.end = config.begin + trace->stream.count;

    struct pt_block_decoder *const decoder = pt_blk_alloc_decoder(&config);
    AUX_TRY_ALLOC(decoder);
    int status = pt_blk_set_image(decoder, trace->image);
    if (status >= 0)
        status = walk(decoder, instructions);
    pt_blk_free_decoder(decoder);
    return status == -pte_eos ? NULL : libipt_error(status, "decoding");
}

static struct aux_error *count(struct trace *trace, const char *path, uint64_t *instructions)
{
    AUX_TRY_ALLOC(trace->sections && trace->image);
    const int status = pt_iscache_set_limit(trace->sections, UINT64_MAX);
    if (status < 0)
        return libipt_error(status, "the section cache");

    struct aux_recording *recording;
    AUX_TRY(aux_recording_open(path, &recording));
    struct aux_error *const error = aux_recording_read(recording, visit, trace);
    aux_recording_close(recording);
    return error ? error : decode(trace, instructions);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: libipt_count PERF_DATA SYMFS\n", stderr);
        return 2;
    }
    struct trace trace = {
        .symfs = argv[2], .sections = pt_iscache_alloc(NULL), .image = pt_image_alloc(NULL)};
    uint64_t instructions = 0;
    struct aux_error *const error = count(&trace, argv[1], &instructions);
    aux_text_deinit(&trace.stream);
    pt_image_free(trace.image);
    pt_iscache_free(trace.sections);

    if (error) {
        fprintf(stderr, "libipt_count: %s\n", error->message);
        aux_error_destroy(error);
        return 1;
    }
    printf("{\"instructions\": %" PRIu64 "}\n", instructions);
    return 0;
}
