#include "shard/shard.h"

#include <zlib.h>

static void put(struct aux_text *out, uint64_t number, size_t size)
{
    aux_text_little_endian(out, number, size);
}

static void put_id(struct aux_text *out, int32_t id)
{
    put(out, (uint32_t)id, 4);
}

static void put_string(struct aux_text *out, const char *string)
{
    aux_text_append(out, string ? string : "", string ? strlen(string) + 1 : 1);
}

static void put_strings(struct aux_text *out, const char *const *strings, size_t count)
{
    put(out, count, 4);
    for (size_t i = 0; i < count; i++)
        put_string(out, strings[i]);
}

static void put_head(struct aux_text *out, const struct aux_shard_head *head)
{
    put_string(out, head->writer);
    put(out, head->number, 4);
    put(out, head->count, 4);
    put(out, head->fingerprint, 8);
    put_string(out, head->input);
    put(out, head->content, 1);
    put(out, head->flags, 1);
    put_strings(out, head->command.items, head->command.count);
    put_string(out, head->selection);
    put_string(out, head->pack);
    put_string(out, head->symfs);
    put_string(out, head->buildid_dir);
}

static void put_remarks(struct aux_text *out, const struct aux_session *session)
{
    const struct aux_recording *recording = session->recording;
    put(out, session->lost_records, 8);
    put(out, session->queues.stretches, 8);
    put_strings(out, session->queues.notes.items, session->queues.notes.count);
    put_strings(out, recording ? recording->warnings.items : NULL,
                recording ? recording->warnings.count : 0);
}

static void put_binary(struct aux_text *out, const struct aux_binary_id *id)
{
    put_string(out, id->path);
    put_string(out, id->map_path);
    put(out, id->build_id.size, 1);
    aux_text_append(out, (const char *)id->build_id.bytes, id->build_id.size);
    put(out, id->kind, 1);
    put_id(out, id->owner);
    put(out, id->start, 8);
    put(out, id->size, 8);
}

static void put_functions(struct aux_text *out, const struct aux_named_functions *functions)
{
    put(out, functions->count, 4);
    AUX_EACH (function, functions) {
        const struct aux_binary_id id = aux_binary_id_of(function->binary);
        put_binary(out, &id);
        put_string(out, function->symbol.name);
        put(out, function->symbol.file_offset, 8);
        put(out, function->symbol.size, 8);
        put(out, function->role, 1);
    }
}

static void put_thread(struct aux_text *out, const struct aux_thread *thread)
{
    put(out, thread != NULL, 1);
    if (!thread)
        return;
    put(out, thread->index, 4);
    put_id(out, thread->pid);
    put_id(out, thread->tid);
    put_string(out, AUX_LAST(&thread->names).name);
}

/* Its binary keeps the build id that the recording gave, since that is what tells kinds apart. */
static void put_gap(struct aux_text *out, const struct aux_gap *gap)
{
    put(out, gap->time, 8);
    put(out, gap->queue, 4);
    put(out, gap->rank, 8);
    put(out, gap->ip, 8);
    put(out, gap->offset, 8);
    put_id(out, gap->cpu);
    put_string(out, aux_gap_cause_name(gap->cause));
    put(out, gap->doubt, 1);
    put_string(out, gap->source);
    put_thread(out, gap->thread);
    put(out, gap->binary != NULL, 1);
    if (!gap->binary)
        return;
    struct aux_binary_id id = aux_binary_id_of(gap->binary);
    id.build_id = *aux_binary_build_id(gap->binary);
    put_binary(out, &id);
}

static void put_gaps(struct aux_text *out, const struct aux_gap_log *gaps)
{
    put(out, gaps->earliest.count, 4);
    AUX_EACH (gap, &gaps->earliest)
        put_gap(out, gap);
    put(out, gaps->kinds.count, 4);
    AUX_EACH (kind, &gaps->kinds) {
        put_gap(out, &kind->first);
        put(out, kind->count, 8);
        aux_gap_explain(&kind->first, out);
        put(out, 0, 1);
    }
}

static void put_rows(struct aux_text *out, const struct aux_stats *stats)
{
    put(out, stats->rows.count, 4);
    AUX_EACH (row, &stats->rows) {
        put_thread(out, row->thread);
        if (!row->thread) {
            put(out, row->queue->index, 4);
            put_id(out, row->queue->cpu);
            put_id(out, row->queue->tid);
            put_string(out, row->queue->name);
        }
        put(out, row->counts.instructions, 8);
        put(out, row->counts.taken_branches, 8);
        put(out, row->counts.calls, 8);
    }
}

static void put_binary_edges(struct aux_text *out, const struct aux_binary_edges *binary)
{
    put_binary(out, &binary->id);
    put(out, binary->instructions.count, 4);
    AUX_EACH (insn, &binary->instructions) {
        put(out, insn->offset, 8);
        put(out, insn->count, 8);
        put(out, insn->flags, 2);
        put(out, insn->length, 1);
        put(out, insn->exit, 1);
        put(out, insn->isa, 1);
    }
    put(out, binary->edges.count, 4);
    AUX_EACH (edge, &binary->edges) {
        put(out, edge->from, 8);
        put(out, edge->to, 8);
        put(out, edge->count, 8);
        put(out, edge->to_binary, 4);
        put(out, edge->flags, 2);
    }
}

static void put_edges(struct aux_text *out, const struct aux_edges *edges)
{
    put(out, edges->binaries.count, 4);
    AUX_EACH (binary, &edges->binaries)
        put_binary_edges(out, binary);
}

static void put_profile(struct aux_text *out, const struct aux_profile *profile)
{
    put(out, profile->sites.count, 4);
    AUX_EACH (site, &profile->sites) {
        put_string(out, site->name);
        put_string(out, site->binary);
        put_string(out, site->file);
        put(out, site->line, 4);
        put(out, site->kind, 1);
    }
    put(out, profile->threads.count, 4);
    AUX_EACH (thread, &profile->threads) {
        put_id(out, thread->pid);
        put_id(out, thread->tid);
        put(out, thread->rank, 8);
        put_string(out, thread->name);
    }
    put(out, profile->nodes.count, 4);
    AUX_EACH (node, &profile->nodes) {
        put(out, node->parent, 4);
        put(out, node->site, 4);
        put(out, node->self.instructions, 8);
        put(out, node->self.time, 8);
        put(out, node->calls, 8);
    }
}

struct aux_error *aux_shard_write(const struct aux_shard_head *head,
                                  const struct aux_shard_result *result,
                                  const struct aux_session *session,
                                  const struct aux_writer *writer)
{
    struct aux_text body = {0};
    put_head(&body, head);
    put_remarks(&body, session);
    put_string(&body, result->unmatched);
    put_string(&body, result->no_function);
    put_functions(&body, &result->functions);
    put_gaps(&body, &result->gaps);
    if (head->content == AUX_SHARD_COUNTS)
        put_rows(&body, &result->stats);
    else if (head->content == AUX_SHARD_EDGES)
        put_edges(&body, &result->edges);
    else
        put_profile(&body, &result->profile);

    struct aux_text cover = {0};
    aux_text_add(&cover, AUX_SHARD_MAGIC);
    put(&cover, AUX_SHARD_VERSION, 4);
    put(&cover, crc32_z(0, (const uint8_t *)body.items, body.count), 4);
    put(&cover, body.count, 8);
    struct aux_error *error = body.failed ? aux_error_memory() : aux_text_flush(&cover, writer);
    if (!error)
        error = aux_text_flush(&body, writer);
    aux_text_deinit(&cover);
    aux_text_deinit(&body);
    return error;
}
