#include "machine/pack.h"

#include "base/cursor.h"
#include "base/file.h"

#include <zlib.h>

static const char magic[8] = {'A', 'U', 'X', 'P', 'A', 'C', 'K', '\n'};

enum {
    HEADER_SIZE = 24,
    ENTRY_SIZE = 53, /* Without its path. */
    ALIGNMENT = 64,  /* Of each member, so that it can be read in place. */
};

static bool has_same_name(const struct aux_member *a, const struct aux_member *b)
{
    return a->role == b->role && a->owner == b->owner && strcmp(a->path, b->path) == 0 &&
           aux_build_id_equal(&a->build_id, &b->build_id);
}

/* The first member with the name of `like`, or else NULL and the key that it would have. */
static const struct aux_member *find_member(const struct aux_members *members,
                                            const struct aux_member *like, uint64_t *key)
{
    const uint64_t words[] = {aux_hash_file(like->path, like->owner, &like->build_id), like->role};
    uintptr_t number;
    for (*key = aux_hash_bytes(words, sizeof words);
         (number = (uintptr_t)aux_table_get(&members->by_name, *key)); ++*key)
        if (has_same_name(&members->items[number - 1], like))
            return &members->items[number - 1];
    return NULL;
}

static bool add_member(struct aux_members *members, struct aux_member member, bool even_if_known)
{
    uint64_t key;
    if (find_member(members, &member, &key))
        return !even_if_known || AUX_PUSH(members, member);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the members move as they grow. */
    void *number = (void *)(members->count + 1);
    return AUX_PUSH(members, member) && aux_table_put(&members->by_name, key, number);
}

static struct aux_member member_for(enum aux_member_role role, const struct aux_wanted_file *wanted,
                                    struct aux_bytes bytes)
{
    return (struct aux_member){role, wanted->owner, wanted->path, wanted->build_id, .bytes = bytes};
}

const struct aux_member *aux_pack_find(const struct aux_pack *pack, enum aux_member_role role,
                                       const struct aux_wanted_file *wanted)
{
    const struct aux_member like = member_for(role, wanted, (struct aux_bytes){0});
    return pack ? find_member(&pack->members, &like, &(uint64_t){0}) : NULL;
}

void aux_members_deinit(struct aux_members *members)
{
    free(members->items);
    aux_table_deinit(&members->by_name);
}

bool aux_members_add(struct aux_members *members, enum aux_member_role role,
                     const struct aux_wanted_file *wanted, struct aux_bytes bytes)
{
    return !bytes.size || add_member(members, member_for(role, wanted, bytes), false);
}

/* No two members share bytes, so a pack stands for no more than its size. */
static size_t first_free_offset(const struct aux_pack *pack, const struct aux_cursor *index)
{
    if (!pack->members.count)
        return HEADER_SIZE + index->bytes.size;
    const struct aux_bytes last = AUX_LAST(&pack->members).bytes;
    return (size_t)(last.data - pack->file.data) + last.size;
}

static struct aux_error *read_entry(struct aux_pack *pack, const char *path,
                                    struct aux_cursor *index)
{
    const size_t at = HEADER_SIZE + index->position;
    struct aux_member member = {.role = aux_cursor_u32(index)};
    member.owner = (int32_t)aux_cursor_u32(index);
    member.address = aux_cursor_u64(index);
    struct aux_cursor file = aux_cursor_over(pack->file);
    const uint64_t offset = aux_cursor_u64(index);
    aux_cursor_take(&file, offset);
    member.bytes = aux_cursor_take(&file, aux_cursor_u64(index));
    const uint8_t id_size = aux_cursor_u8(index);
    const struct aux_bytes id = aux_cursor_take(index, AUX_BUILD_ID_MAX);
    member.path = aux_cursor_string(index);
    if (index->overrun || offset % ALIGNMENT || offset < first_free_offset(pack, index) ||
        !aux_build_id_set(&member.build_id, id, id_size))
        return aux_error_create(AUX_ERROR_INPUT, "%s is a pack with a damaged entry at offset %#zx",
                                path, at);
    if (file.overrun)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is a pack that is truncated at offset %#zx; copy it again",
                                path, pack->file.size);
    if (pack->members.count == AUX_PACK_MOST_MEMBERS)
        return aux_error_create(AUX_ERROR_UNSUPPORTED, "%s is a pack past the limit of %d members",
                                path, AUX_PACK_MOST_MEMBERS);
    AUX_TRY_ALLOC(add_member(&pack->members, member, true));
    return NULL;
}

static struct aux_error *read_index(struct aux_pack *pack, const char *path)
{
    struct aux_cursor cursor = aux_cursor_over(pack->file);
    aux_cursor_take(&cursor, sizeof magic);
    const uint32_t version = aux_cursor_u32(&cursor);
    if (version > AUX_PACK_VERSION)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s is a pack of format version %u, and this auxtrace reads up to "
                                "version %d; use a newer auxtrace",
                                path, version, AUX_PACK_VERSION);
    const uint32_t checksum = aux_cursor_u32(&cursor);
    struct aux_cursor index = aux_cursor_over(aux_cursor_take(&cursor, aux_cursor_u64(&cursor)));
    if (cursor.overrun || crc32_z(0, index.bytes.data, index.bytes.size) != checksum)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is a pack whose index, at offset %#x, is damaged or truncated; "
                                "copy it again",
                                path, HEADER_SIZE);
    while (aux_cursor_left(&index))
        AUX_TRY(read_entry(pack, path, &index));
    if (!pack->members.count || (pack->members.items[0].role != AUX_MEMBER_RECORDING &&
                                 pack->members.items[0].role != AUX_MEMBER_SNAPSHOT))
        return aux_error_create(AUX_ERROR_INPUT, "%s is a pack that holds no recording", path);
    return NULL;
}

struct aux_error *aux_pack_open(const char *path, struct aux_pack **result)
{
    *result = NULL;
    struct aux_bytes file;
    struct aux_shortage shortage = {0};
    aux_dismiss(&shortage, aux_file_map(path, &file));
    AUX_TRY_ALLOC(!shortage.happened);
    if (file.size < sizeof magic || memcmp(file.data, magic, sizeof magic) != 0) {
        aux_file_unmap(file);
        return NULL;
    }
    struct aux_pack *pack = calloc(1, sizeof *pack);
    if (!pack) {
        aux_file_unmap(file);
        return aux_error_memory();
    }
    pack->file = file;
    struct aux_error *error = read_index(pack, path);
    if (error)
        aux_pack_close(pack);
    else
        *result = pack;
    return error;
}

void aux_pack_close(struct aux_pack *pack)
{
    if (!pack)
        return;
    aux_file_unmap(pack->file);
    aux_members_deinit(&pack->members);
    free(pack);
}

static size_t padding_at(uint64_t offset)
{
    return -offset % ALIGNMENT;
}

static void build_index(const struct aux_members *members, struct aux_text *index)
{
    uint64_t offset = HEADER_SIZE;
    AUX_EACH (member, members)
        offset += ENTRY_SIZE + strlen(member->path) + 1;
    AUX_EACH (member, members) {
        offset += padding_at(offset);
        aux_text_little_endian(index, member->role, 4);
        aux_text_little_endian(index, (uint32_t)member->owner, 4);
        aux_text_little_endian(index, member->address, 8);
        aux_text_little_endian(index, offset, 8);
        aux_text_little_endian(index, member->bytes.size, 8);
        aux_text_little_endian(index, member->build_id.size, 1);
        aux_text_append(index, (const char *)member->build_id.bytes, AUX_BUILD_ID_MAX);
        aux_text_append(index, member->path, strlen(member->path) + 1);
        offset += member->bytes.size;
    }
}

static struct aux_error *write_contents(const struct aux_members *members, uint64_t offset,
                                        const struct aux_writer *writer)
{
    static const char zeros[ALIGNMENT];
    AUX_EACH (member, members) {
        AUX_TRY(writer->write(writer->self, zeros, padding_at(offset)));
        if (member->bytes.size)
            AUX_TRY(
                writer->write(writer->self, (const char *)member->bytes.data, member->bytes.size));
        offset += padding_at(offset) + member->bytes.size;
    }
    return NULL;
}

struct aux_error *aux_pack_write(const struct aux_members *members, const struct aux_writer *writer)
{
    if (members->count > AUX_PACK_MOST_MEMBERS)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "the pack would be past the limit of %d members",
                                AUX_PACK_MOST_MEMBERS);
    struct aux_text index = {0}, head = {0};
    build_index(members, &index);
    head.failed = index.failed;
    aux_text_append(&head, magic, sizeof magic);
    aux_text_little_endian(&head, AUX_PACK_VERSION, 4);
    aux_text_little_endian(&head, crc32_z(0, (const uint8_t *)index.items, index.count), 4);
    aux_text_little_endian(&head, index.count, 8);
    const uint64_t size = head.count + index.count;
    struct aux_error *error = aux_text_flush(&head, writer);
    if (!error)
        error = aux_text_flush(&index, writer);
    aux_text_deinit(&head);
    aux_text_deinit(&index);
    return error ? error : write_contents(members, size, writer);
}
