/* Each entry is packed as a profile of its own, so the whole is never in memory. */
#include "export/pprof.h"

#include "export/schema/pprof.pb-c.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    CHUNK_BYTES = 64 << 10,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    MEMORY_LEVEL = 8,
};

/* The strings that start the table. */
enum word {
    EMPTY,
    INSTRUCTIONS,
    TIME,
    CALLS,
    COUNT,
    NANOSECONDS,
    THREAD,
    PID,
    TID,
    WORD_COUNT,
};

static const char *const words[WORD_COUNT] = {
    "", "instructions", "time", "calls", "count", "nanoseconds", "thread", "pid", "tid",
};

struct packer {
    const struct aux_profile *profile;
    const struct aux_writer *writer;
    z_stream zip;
    struct aux_text packed, zipped, name;
    int64_t strings; /* How many the table has. */
    AUX_VEC(uint64_t) stack;
};

static void pack(struct packer *packer, const Aux__Pprof__Profile *part)
{
    char *room = aux_text_room(&packer->packed, aux__pprof__profile__get_packed_size(part));
    if (room)
        packer->packed.count += aux__pprof__profile__pack(part, (uint8_t *)room);
}

static struct aux_error *compress_packed(struct packer *packer, int flush)
{
    AUX_TRY_ALLOC(!packer->packed.failed && packer->packed.count <= UINT_MAX);
    packer->zip.next_in = (const Bytef *)packer->packed.items;
    packer->zip.avail_in = (uInt)packer->packed.count;
    packer->packed.count = 0;
    do {
        AUX_TRY_ALLOC(packer->zip.next_out = (Bytef *)aux_text_room(&packer->zipped, CHUNK_BYTES));
        packer->zip.avail_out = CHUNK_BYTES;
        deflate(&packer->zip, flush);
        packer->zipped.count = CHUNK_BYTES - packer->zip.avail_out;
        AUX_TRY(aux_text_flush(&packer->zipped, packer->writer));
    } while (!packer->zip.avail_out);
    return NULL;
}

/* Returns its index. pprof prints names as they are, so they are made fit for a terminal. */
static int64_t add_string(struct packer *packer, const char *string)
{
    if (!*string && packer->strings)
        return EMPTY;
    packer->name.count = 0;
    aux_text_escape(&packer->name, string);
    char *text = (char *)aux_text_string(&packer->name);
    packer->packed.failed |= packer->name.failed;
    Aux__Pprof__Profile part = AUX__PPROF__PROFILE__INIT;
    part.n_string_table = 1;
    part.string_table = &text;
    pack(packer, &part);
    return packer->strings++;
}

static void add_sample_type(struct packer *packer, enum word type, enum word unit)
{
    Aux__Pprof__ValueType value = AUX__PPROF__VALUE_TYPE__INIT;
    value.type = type;
    value.unit = unit;
    Aux__Pprof__Profile part = AUX__PPROF__PROFILE__INIT;
    part.n_sample_type = 1;
    part.sample_type = (Aux__Pprof__ValueType *[]){&value};
    part.default_sample_type = type == INSTRUCTIONS ? INSTRUCTIONS : EMPTY;
    pack(packer, &part);
}

static void add_mapping(struct packer *packer, uint64_t id, const char *binary)
{
    Aux__Pprof__Mapping mapping = AUX__PPROF__MAPPING__INIT;
    mapping.id = id;
    mapping.filename = add_string(packer, binary);
    mapping.has_functions = true;
    Aux__Pprof__Profile part = AUX__PPROF__PROFILE__INIT;
    part.n_mapping = 1;
    part.mapping = (Aux__Pprof__Mapping *[]){&mapping};
    pack(packer, &part);
}

static void add_site(struct packer *packer, uint64_t id, uint64_t mapping_id,
                     const struct aux_profile_site *site)
{
    Aux__Pprof__Function function = AUX__PPROF__FUNCTION__INIT;
    function.id = id;
    function.name = add_string(packer, site->name);
    function.filename = add_string(packer, site->file);
    Aux__Pprof__Line line = AUX__PPROF__LINE__INIT;
    line.function_id = id;
    line.line = site->line;
    Aux__Pprof__Location location = AUX__PPROF__LOCATION__INIT;
    location.id = id;
    location.mapping_id = mapping_id;
    location.n_line = 1;
    location.line = (Aux__Pprof__Line *[]){&line};
    Aux__Pprof__Profile part = AUX__PPROF__PROFILE__INIT;
    part.n_function = part.n_location = 1;
    part.function = (Aux__Pprof__Function *[]){&function};
    part.location = (Aux__Pprof__Location *[]){&location};
    pack(packer, &part);
}

/* A site's function and location have its index plus one. A binary's sites lie together. */
static void add_sites(struct packer *packer)
{
    const struct aux_profile_site *sites = packer->profile->sites.items;
    uint64_t mappings = 0;
    for (size_t i = 0; i < packer->profile->sites.count; i++) {
        if (!i || strcmp(sites[i].binary, sites[i - 1].binary) != 0)
            add_mapping(packer, ++mappings, sites[i].binary);
        add_site(packer, i + 1, mappings, &sites[i]);
    }
}

static Aux__Pprof__Label label_of(enum word key, int64_t string, int64_t number)
{
    Aux__Pprof__Label label = AUX__PPROF__LABEL__INIT;
    label.key = key;
    label.str = string;
    label.num = number;
    return label;
}

static bool add_sample(struct packer *packer, const struct aux_profile_node *node,
                       Aux__Pprof__Label **labels, size_t label_count)
{
    int64_t values[] = {(int64_t)node->self.instructions, (int64_t)node->self.time,
                        (int64_t)node->calls};
    packer->stack.count = 0;
    for (; node->parent != AUX_NO_NODE; node = &packer->profile->nodes.items[node->parent])
        if (!AUX_PUSH(&packer->stack, (uint64_t)node->site + 1))
            return false;
    Aux__Pprof__Sample sample = AUX__PPROF__SAMPLE__INIT;
    sample.n_location_id = packer->stack.count;
    sample.location_id = packer->stack.items;
    sample.n_value = AUX_COUNT(values);
    sample.value = values;
    sample.n_label = label_count;
    sample.label = labels;
    Aux__Pprof__Profile part = AUX__PPROF__PROFILE__INIT;
    part.n_sample = 1;
    part.sample = (Aux__Pprof__Sample *[]){&sample};
    pack(packer, &part);
    return true;
}

static struct aux_error *add_thread(struct packer *packer, const struct aux_profile_thread *thread)
{
    Aux__Pprof__Label name = label_of(THREAD, add_string(packer, thread->name), 0);
    Aux__Pprof__Label pid = label_of(PID, EMPTY, thread->pid);
    Aux__Pprof__Label tid = label_of(TID, EMPTY, thread->tid);
    Aux__Pprof__Label *labels[] = {&name, &pid, &tid};
    const struct aux_profile_node *nodes = packer->profile->nodes.items;
    for (size_t i = thread->root + 1;
         i < packer->profile->nodes.count && nodes[i].parent != AUX_NO_NODE; i++) {
        if (nodes[i].self.instructions || nodes[i].self.time || nodes[i].calls)
            AUX_TRY_ALLOC(
                add_sample(packer, &nodes[i], labels, thread->tid == -1 ? 1 : AUX_COUNT(labels)));
        if (packer->packed.count >= CHUNK_BYTES)
            AUX_TRY(compress_packed(packer, Z_NO_FLUSH));
    }
    return NULL;
}

static struct aux_error *add_all(struct packer *packer)
{
    for (size_t i = 0; i < WORD_COUNT; i++)
        add_string(packer, words[i]);
    add_sample_type(packer, INSTRUCTIONS, COUNT);
    add_sample_type(packer, TIME, NANOSECONDS);
    add_sample_type(packer, CALLS, COUNT);
    add_sites(packer);
    AUX_EACH (thread, &packer->profile->threads)
        AUX_TRY(add_thread(packer, thread));
    return compress_packed(packer, Z_FINISH);
}

struct aux_error *aux_pprof_write(const struct aux_profile *profile,
                                  const struct aux_writer *writer)
{
    struct packer packer = {.profile = profile, .writer = writer};
    AUX_TRY_ALLOC(deflateInit2(&packer.zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                               MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
    struct aux_error *error = add_all(&packer);
    deflateEnd(&packer.zip);
    aux_text_deinit(&packer.packed);
    aux_text_deinit(&packer.zipped);
    aux_text_deinit(&packer.name);
    free(packer.stack.items);
    return error;
}
