/*
 * A list grows only as its items are read, so no count sizes an allocation. A value that makes no
 * sense is treated as an overrun, which ends every loop. Functions give false for no memory.
 */
#include "shard/read.h"

#include "base/file.h"

#include <inttypes.h>
#include <zlib.h>

enum {
    MAX_INSN_LENGTH = 15,
    RANK_BITS = 48, /* Those above them tell the shard. */
};

#define EACH_ITEM(in) for (uint32_t left = aux_cursor_u32(in); left && !(in)->overrun; left--)

struct reader {
    struct aux_cursor *in;
    const struct aux_shard_head *head;
    uint64_t trace; /* Its number, above the 32 bits of an index within it. */
    bool is_one_of_many;
    struct aux_shard_sum *sum;
};

static int32_t take_id(struct aux_cursor *in)
{
    return (int32_t)aux_cursor_u32(in);
}

static uint8_t take_choice(struct aux_cursor *in, unsigned last)
{
    const uint8_t choice = aux_cursor_u8(in);
    in->overrun |= choice > last;
    return choice > last ? 0 : choice;
}

static const char *or_null(const char *string)
{
    return *string ? string : NULL;
}

static struct aux_error *damaged(const char *path)
{
    return aux_error_create(AUX_ERROR_INPUT, "%s is damaged; copy it again, or run its shard again",
                            path);
}

static bool take_head(struct aux_cursor *in, struct aux_shard_head *head)
{
    head->writer = aux_cursor_string(in);
    head->number = aux_cursor_u32(in);
    head->count = aux_cursor_u32(in);
    head->fingerprint = aux_cursor_u64(in);
    head->input = aux_cursor_string(in);
    head->content = take_choice(in, AUX_SHARD_STACKS_BY_LINE);
    head->flags = aux_cursor_u8(in);
    EACH_ITEM (in)
        if (!AUX_PUSH(&head->command, aux_cursor_string(in)))
            return false;
    head->selection = aux_cursor_string(in);
    head->pack = aux_cursor_string(in);
    head->symfs = aux_cursor_string(in);
    head->buildid_dir = aux_cursor_string(in);
    in->overrun |= !head->number || head->number > head->count || head->count > AUX_MAX_SHARDS ||
                   !head->command.count;
    return true;
}

static struct aux_error *uncover(struct aux_shard_file *file)
{
    struct aux_cursor cover = aux_cursor_over(file->bytes);
    const size_t known = AUX_MIN(file->bytes.size, strlen(AUX_SHARD_MAGIC));
    if (known && memcmp(file->bytes.data, AUX_SHARD_MAGIC, known) != 0)
        return aux_error_create(AUX_ERROR_INPUT, "%s is not a shard; --shard K/N writes those",
                                file->path);
    aux_cursor_take(&cover, strlen(AUX_SHARD_MAGIC));
    const uint32_t version = aux_cursor_u32(&cover);
    if (version > AUX_SHARD_VERSION)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s has format version %" PRIu32 ", and this auxtrace reads up to "
                                "%d; merge with a newer one",
                                file->path, version, AUX_SHARD_VERSION);
    const uint32_t checksum = aux_cursor_u32(&cover);
    const struct aux_bytes body = aux_cursor_take(&cover, aux_cursor_u64(&cover));
    if (cover.overrun)
        return aux_error_create(
            AUX_ERROR_INPUT, "%s is truncated; copy it again, or run its shard again", file->path);
    if (!version || aux_cursor_left(&cover) || crc32_z(0, body.data, body.size) != checksum)
        return damaged(file->path);
    file->rest = aux_cursor_over(body);
    return NULL;
}

struct aux_error *aux_shard_file_open(struct aux_shard_file *file, const char *path)
{
    file->path = path;
    AUX_TRY(aux_file_map_input(path, &file->bytes));
    AUX_TRY(uncover(file));
    AUX_TRY_ALLOC(take_head(&file->rest, &file->head));
    return file->rest.overrun ? damaged(path) : NULL;
}

void aux_shard_file_close(struct aux_shard_file *file)
{
    free(file->head.command.items);
    aux_file_unmap(file->bytes);
}

/* Among many traces, a remark has to say which it is about. NULL when memory runs out. */
static const char *take_remark(const struct reader *reader)
{
    const char *remark = aux_cursor_string(reader->in);
    if (!reader->is_one_of_many)
        return remark;
    struct aux_text text = {0};
    aux_text_printf(&text, "%s: %s", reader->head->input, remark);
    remark = aux_arena_strdup(&reader->sum->arena, aux_text_string(&text));
    aux_text_deinit(&text);
    return remark;
}

/* Every shard of a trace has the same, so those of the first count. */
static bool take_remarks(const struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    struct aux_session *session = &reader->sum->session;
    struct aux_recording *recording = &reader->sum->recording;
    const bool counts = reader->head->number == 1;
    const uint64_t lost_records = aux_cursor_u64(in);
    const uint64_t stretches = aux_cursor_u64(in);
    session->lost_records += counts ? lost_records : 0;
    session->queues.stretches += counts && stretches > 1 ? stretches : 0;
    recording->cut_short |= !!(reader->head->flags & AUX_SHARD_CUT_SHORT);
    recording->features.virtual_clock |= !!(reader->head->flags & AUX_SHARD_VIRTUAL_CLOCK);
    EACH_ITEM (in) {
        const char *note = take_remark(reader);
        if (!note || (counts && !AUX_PUSH(&session->queues.notes, note)))
            return false;
    }
    EACH_ITEM (in) {
        const char *warning = take_remark(reader);
        if (!warning || (counts && !AUX_PUSH(&recording->warnings, warning)))
            return false;
    }
    return true;
}

/* A complaint stands only if every trace makes it. */
static void take_complaint(struct aux_cursor *in, const char **kept)
{
    const char *complaint = aux_cursor_string(in);
    if (!*kept || !*complaint)
        *kept = complaint;
}

static struct aux_binary_id take_binary(struct aux_cursor *in)
{
    struct aux_binary_id id = {.path = aux_cursor_string(in)};
    id.map_path = aux_cursor_string(in);
    const struct aux_bytes build_id = aux_cursor_take(in, take_choice(in, AUX_BUILD_ID_MAX));
    if (build_id.size)
        aux_build_id_set(&id.build_id, build_id, build_id.size);
    id.kind = take_choice(in, AUX_KIND_TRAMPOLINE);
    id.owner = take_id(in);
    id.start = aux_cursor_u64(in);
    id.size = aux_cursor_u64(in);
    return id;
}

static bool take_functions(const struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    EACH_ITEM (in) {
        const struct aux_binary_id id = take_binary(in);
        struct aux_named_function function = {
            .binary = aux_binary_id_open(&id, &reader->sum->session.machine.catalog)};
        function.symbol.name = aux_cursor_string(in);
        function.symbol.file_offset = aux_cursor_u64(in);
        function.symbol.size = aux_cursor_u64(in);
        function.role = take_choice(in, AUX_ROLE_COLD);
        if (!function.binary || !aux_shard_sum_function(reader->sum, function))
            return false;
    }
    return true;
}

static bool take_thread(const struct reader *reader, const struct aux_thread **result)
{
    struct aux_cursor *in = reader->in;
    if (!take_choice(in, true))
        return true;
    struct aux_thread thread = {.index = reader->trace | aux_cursor_u32(in)};
    thread.pid = take_id(in);
    thread.tid = take_id(in);
    *result = aux_shard_sum_thread(reader->sum, thread, aux_cursor_string(in));
    return *result;
}

static enum aux_gap_cause take_cause(struct aux_cursor *in)
{
    const char *name = aux_cursor_string(in);
    for (enum aux_gap_cause cause = 0; cause < AUX_GAP_CAUSE_COUNT; cause++)
        if (strcmp(name, aux_gap_cause_name(cause)) == 0)
            return cause;
    in->overrun = true;
    return AUX_GAP_BAD_PACKET;
}

static bool take_gap(const struct reader *reader, struct aux_gap *gap)
{
    struct aux_cursor *in = reader->in;
    *gap = (struct aux_gap){.time = aux_cursor_u64(in)};
    gap->queue = reader->trace | aux_cursor_u32(in);
    gap->rank = (uint64_t)reader->head->number << RANK_BITS | aux_cursor_u64(in);
    gap->ip = aux_cursor_u64(in);
    gap->offset = aux_cursor_u64(in);
    gap->cpu = take_id(in);
    gap->cause = take_cause(in);
    gap->doubt = take_choice(in, AUX_DOUBT_THREAD);
    gap->source = or_null(aux_cursor_string(in));
    if (!take_thread(reader, &gap->thread))
        return false;
    if (!take_choice(in, true))
        return true;
    const struct aux_binary_id id = take_binary(in);
    const struct aux_wanted_file wanted = {.path = id.path,
                                           .map_path = or_null(id.map_path),
                                           .build_id = id.build_id,
                                           .kind = id.kind,
                                           .owner = id.owner,
                                           .start = id.start,
                                           .size = id.size};
    gap->binary = aux_catalog_binary(&reader->sum->gap_binaries, &wanted);
    return gap->binary;
}

static bool take_gaps(const struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    struct aux_gap_log *log = &reader->sum->result.gaps;
    struct aux_gap gap;
    EACH_ITEM (in)
        if (!take_gap(reader, &gap) || !aux_gap_log_list(log, &gap))
            return false;
    EACH_ITEM (in) {
        if (!take_gap(reader, &gap))
            return false;
        const uint64_t count = aux_cursor_u64(in);
        gap.explanation = aux_cursor_string(in);
        if (!aux_gap_log_count(log, &gap, count))
            return false;
    }
    return true;
}

static const struct aux_queue *take_queue(const struct reader *reader)
{
    struct aux_queue queue = {.index = reader->trace | aux_cursor_u32(reader->in)};
    queue.cpu = take_id(reader->in);
    queue.tid = take_id(reader->in);
    queue.name = or_null(aux_cursor_string(reader->in));
    return aux_shard_sum_queue(reader->sum, &queue);
}

static bool take_rows(const struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    EACH_ITEM (in) {
        struct aux_stats_row row = {0};
        if (!take_thread(reader, &row.thread))
            return false;
        row.queue = row.thread ? NULL : take_queue(reader);
        row.counts.instructions = aux_cursor_u64(in);
        row.counts.taken_branches = aux_cursor_u64(in);
        row.counts.calls = aux_cursor_u64(in);
        if ((!row.thread && !row.queue) || !aux_shard_sum_row(reader->sum, row))
            return false;
    }
    return true;
}

static bool take_binary_edges(struct aux_cursor *in, uint32_t binaries,
                              struct aux_binary_edges *binary)
{
    EACH_ITEM (in) {
        struct aux_insn_count insn = {.offset = aux_cursor_u64(in)};
        insn.count = aux_cursor_u64(in);
        insn.flags = aux_cursor_u16(in);
        insn.length = take_choice(in, MAX_INSN_LENGTH);
        insn.exit = take_choice(in, AUX_EXIT_INVALID);
        insn.isa = take_choice(in, AUX_ISA_T32);
        in->overrun |= !insn.count || !insn.length;
        if (!AUX_PUSH(&binary->instructions, insn))
            return false;
    }
    EACH_ITEM (in) {
        struct aux_edge edge = {.from = aux_cursor_u64(in)};
        edge.to = aux_cursor_u64(in);
        edge.count = aux_cursor_u64(in);
        edge.to_binary = aux_cursor_u32(in);
        edge.flags = aux_cursor_u16(in);
        in->overrun |= !edge.count || (edge.to_binary >= binaries && edge.to_binary != AUX_NOWHERE);
        if (!AUX_PUSH(&binary->edges, edge))
            return false;
    }
    return true;
}

static bool take_edges(const struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    struct aux_edges edges = {0};
    const uint32_t count = aux_cursor_u32(in);
    bool has_memory = true;
    while (has_memory && edges.binaries.count < count && !in->overrun)
        has_memory = AUX_PUSH(&edges.binaries, (struct aux_binary_edges){.id = take_binary(in)}) &&
                     take_binary_edges(in, count, &AUX_LAST(&edges.binaries));
    has_memory = has_memory && (in->overrun || aux_shard_sum_edges(reader->sum, &edges));
    aux_edges_deinit(&edges);
    return has_memory;
}

static bool take_names(struct aux_cursor *in, struct aux_profile *profile)
{
    EACH_ITEM (in) {
        struct aux_profile_site site = {.name = aux_cursor_string(in)};
        site.binary = aux_cursor_string(in);
        site.file = aux_cursor_string(in);
        site.line = aux_cursor_u32(in);
        site.kind = take_choice(in, AUX_PROFILE_AWAY);
        if (!AUX_PUSH(&profile->sites, site))
            return false;
    }
    EACH_ITEM (in) {
        struct aux_profile_thread thread = {.pid = take_id(in)};
        thread.tid = take_id(in);
        thread.rank = aux_cursor_u64(in);
        thread.name = aux_cursor_string(in);
        if (!AUX_PUSH(&profile->threads, thread))
            return false;
    }
    return true;
}

static bool take_nodes(struct aux_cursor *in, struct aux_profile *profile)
{
    EACH_ITEM (in) {
        struct aux_profile_node node = {.parent = aux_cursor_u32(in)};
        node.site = aux_cursor_u32(in);
        node.self.instructions = aux_cursor_u64(in);
        node.self.time = aux_cursor_u64(in);
        node.calls = aux_cursor_u64(in);
        in->overrun |= node.parent == AUX_NO_NODE ? node.site >= profile->threads.count
                                                  : node.parent >= profile->nodes.count ||
                                                        node.site >= profile->sites.count;
        if (!AUX_PUSH(&profile->nodes, node))
            return false;
    }
    return true;
}

static bool take_profile(const struct reader *reader)
{
    struct aux_profile profile = {0};
    const bool has_memory = take_names(reader->in, &profile) && take_nodes(reader->in, &profile) &&
                            (reader->in->overrun || aux_profile_add(&reader->sum->stacks, &profile,
                                                                    reader->is_one_of_many));
    aux_profile_deinit(&profile);
    return has_memory;
}

struct aux_error *aux_shard_file_add(const struct aux_shard_file *file, uint32_t trace,
                                     size_t traces, struct aux_shard_sum *sum)
{
    struct aux_cursor in = file->rest;
    const struct reader reader = {&in, &file->head, (uint64_t)trace << 32, traces > 1, sum};
    const enum aux_shard_content content = file->head.content;
    AUX_TRY_ALLOC(take_remarks(&reader));
    take_complaint(&in, &sum->result.unmatched);
    take_complaint(&in, &sum->result.no_function);
    AUX_TRY_ALLOC(take_functions(&reader) && take_gaps(&reader) &&
                  (content == AUX_SHARD_COUNTS  ? take_rows(&reader)
                   : content == AUX_SHARD_EDGES ? take_edges(&reader)
                                                : take_profile(&reader)));
    return in.overrun || aux_cursor_left(&in) ? damaged(file->path) : NULL;
}
