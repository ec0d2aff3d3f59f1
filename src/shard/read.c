/*
 * A list grows only as its items are read, so no count sizes an allocation. A value that makes no
 * sense is treated as an overrun, which ends every loop. Functions give false for no memory.
 */
#include "shard/read.h"

#include "base/file.h"

#include <inttypes.h>
#include <limits.h>
#include <zlib.h>

enum {
    MAX_INSN_LENGTH = 15,
    RANK_BITS = 48, /* Those above them tell the shard. */
    /* These are searched for each new one, or copied with the name of their trace. */
    MAX_REMARKS = 4096,
    MAX_FUNCTIONS = 16384,
    MAX_GAP_KINDS = 65536,
};

#define EACH_ITEM(in) for (uint32_t left = aux_cursor_u32(in); left && !(in)->overrun; left--)

struct reader {
    struct aux_cursor *in;
    const struct aux_shard_head *head;
    uint64_t trace; /* Its number, above the 32 bits of an index within it. */
    bool is_one_of_many;
    struct aux_shard_sum *sum;
    const char *excess; /* What there is too much of, or NULL. */
    uint64_t limit;
};

static void check_limit(struct reader *reader, uint64_t count, uint64_t limit, const char *what)
{
    if (count <= limit || reader->in->overrun)
        return;
    reader->in->overrun = true;
    reader->excess = what;
    reader->limit = limit;
}

/* Looks ahead at the length of a list. */
static void check_list(struct reader *reader, uint64_t limit, const char *what)
{
    struct aux_cursor ahead = *reader->in;
    check_limit(reader, aux_cursor_u32(&ahead), limit, what);
}

/* No total may wrap round, nor pass what the signed numbers of JSON and pprof hold. */
static uint64_t take_count(struct reader *reader)
{
    const uint64_t count = aux_cursor_u64(reader->in);
    uint64_t *counted = &reader->sum->counted;
    if (__builtin_add_overflow(*counted, count, counted))
        *counted = UINT64_MAX;
    check_limit(reader, *counted, INT64_MAX, "in the total of its counts");
    return count;
}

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
                   !head->command.count || strlen(head->input) >= PATH_MAX;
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
static const char *take_remark(struct reader *reader)
{
    const char *remark = aux_cursor_string(reader->in);
    if (!reader->is_one_of_many)
        return remark;
    struct aux_text text = {0};
    aux_text_printf(&text, "%s: %s", reader->head->input, remark);
    const char *whole = aux_text_string(&text);
    remark = text.failed ? NULL : aux_arena_strdup(&reader->sum->arena, whole);
    aux_text_deinit(&text);
    return remark;
}

/* Every shard of a trace has the same, so those of the first count. */
static bool take_remarks(struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    struct aux_session *session = &reader->sum->session;
    struct aux_recording *recording = &reader->sum->recording;
    const bool counts = reader->head->number == 1;
    const uint64_t lost_records = take_count(reader);
    const uint64_t stretches = take_count(reader);
    session->lost_records += counts ? lost_records : 0;
    session->queues.stretches += counts && stretches > 1 ? stretches : 0;
    recording->cut_short |= !!(reader->head->flags & AUX_SHARD_CUT_SHORT);
    recording->features.virtual_clock |= !!(reader->head->flags & AUX_SHARD_VIRTUAL_CLOCK);
    check_list(reader, MAX_REMARKS, "notes");
    EACH_ITEM (in) {
        const char *note = take_remark(reader);
        if (!note || (counts && !AUX_PUSH(&session->queues.notes, note)))
            return false;
    }
    check_list(reader, MAX_REMARKS, "warnings");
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

static bool take_functions(struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    check_list(reader, MAX_FUNCTIONS, "functions of one name");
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
    check_limit(reader, reader->sum->result.functions.count, MAX_FUNCTIONS,
                "functions of one name");
    return true;
}

static bool take_thread(struct reader *reader, const struct aux_thread **result)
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

static bool take_gap(struct reader *reader, struct aux_gap *gap)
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

static bool take_gaps(struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    struct aux_gap_log *log = &reader->sum->result.gaps;
    struct aux_gap gap;
    check_list(reader, AUX_GAPS_KEPT, "listed gaps");
    EACH_ITEM (in)
        if (!take_gap(reader, &gap) || !aux_gap_log_list(log, &gap))
            return false;
    check_list(reader, MAX_GAP_KINDS, "kinds of gap");
    EACH_ITEM (in) {
        if (!take_gap(reader, &gap))
            return false;
        const uint64_t count = take_count(reader);
        gap.explanation = aux_cursor_string(in);
        if (!aux_gap_log_count(log, &gap, count))
            return false;
    }
    return true;
}

static const struct aux_queue *take_queue(struct reader *reader)
{
    struct aux_queue queue = {.index = reader->trace | aux_cursor_u32(reader->in)};
    queue.cpu = take_id(reader->in);
    queue.tid = take_id(reader->in);
    queue.name = or_null(aux_cursor_string(reader->in));
    return aux_shard_sum_queue(reader->sum, &queue);
}

static bool take_rows(struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    EACH_ITEM (in) {
        struct aux_stats_row row = {0};
        if (!take_thread(reader, &row.thread))
            return false;
        row.queue = row.thread ? NULL : take_queue(reader);
        row.counts.instructions = take_count(reader);
        row.counts.taken_branches = take_count(reader);
        row.counts.calls = take_count(reader);
        if ((!row.thread && !row.queue) || !aux_shard_sum_row(reader->sum, row))
            return false;
    }
    return true;
}

static bool take_binary_edges(struct reader *reader, uint32_t binaries,
                              struct aux_binary_edges *binary)
{
    struct aux_cursor *in = reader->in;
    EACH_ITEM (in) {
        struct aux_insn_count insn = {.offset = aux_cursor_u64(in)};
        insn.count = take_count(reader);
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
        edge.count = take_count(reader);
        edge.to_binary = aux_cursor_u32(in);
        edge.flags = aux_cursor_u16(in);
        in->overrun |= !edge.count || (edge.to_binary >= binaries && edge.to_binary != AUX_NOWHERE);
        if (!AUX_PUSH(&binary->edges, edge))
            return false;
    }
    return true;
}

static bool take_edges(struct reader *reader)
{
    struct aux_cursor *in = reader->in;
    struct aux_edges edges = {0};
    const uint32_t count = aux_cursor_u32(in);
    bool has_memory = true;
    while (has_memory && edges.binaries.count < count && !in->overrun)
        has_memory = AUX_PUSH(&edges.binaries, (struct aux_binary_edges){.id = take_binary(in)}) &&
                     take_binary_edges(reader, count, &AUX_LAST(&edges.binaries));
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

static bool take_nodes(struct reader *reader, struct aux_profile *profile)
{
    struct aux_cursor *in = reader->in;
    EACH_ITEM (in) {
        struct aux_profile_node node = {.parent = aux_cursor_u32(in)};
        node.site = aux_cursor_u32(in);
        node.self.instructions = take_count(reader);
        node.self.time = aux_cursor_u64(in);
        node.calls = take_count(reader);
        in->overrun |= node.parent == AUX_NO_NODE ? node.site >= profile->threads.count
                                                  : node.parent >= profile->nodes.count ||
                                                        node.site >= profile->sites.count;
        if (!AUX_PUSH(&profile->nodes, node))
            return false;
    }
    return true;
}

static bool take_profile(struct reader *reader)
{
    struct aux_profile profile = {0};
    const bool has_memory = take_names(reader->in, &profile) && take_nodes(reader, &profile) &&
                            (reader->in->overrun || aux_profile_add(&reader->sum->stacks, &profile,
                                                                    reader->is_one_of_many));
    aux_profile_deinit(&profile);
    return has_memory;
}

struct aux_error *aux_shard_file_add(const struct aux_shard_file *file, uint32_t trace,
                                     size_t traces, struct aux_shard_sum *sum)
{
    struct aux_cursor in = file->rest;
    struct reader reader = {.in = &in,
                            .head = &file->head,
                            .trace = (uint64_t)trace << 32,
                            .is_one_of_many = traces > 1,
                            .sum = sum};
    const enum aux_shard_content content = file->head.content;
    AUX_TRY_ALLOC(take_remarks(&reader));
    take_complaint(&in, &sum->result.unmatched);
    take_complaint(&in, &sum->result.no_function);
    AUX_TRY_ALLOC(take_functions(&reader) && take_gaps(&reader) &&
                  (content == AUX_SHARD_COUNTS  ? take_rows(&reader)
                   : content == AUX_SHARD_EDGES ? take_edges(&reader)
                                                : take_profile(&reader)));
    if (reader.excess)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "with %s the result has more than %" PRIu64
                                " %s, which is the limit",
                                file->path, reader.limit, reader.excess);
    return in.overrun || aux_cursor_left(&in) ? damaged(file->path) : NULL;
}
