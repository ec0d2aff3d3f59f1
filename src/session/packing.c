#include "session/packing.h"

#include "base/file.h"
#include "machine/contents.h"
#include "session/snapshot.h"

#include <sys/stat.h>

static struct aux_error *open_packed(struct aux_session *session)
{
    const struct aux_members *members = &session->pack->members;
    AUX_VEC(struct aux_part) parts = {0};
    bool listed = true;
    for (size_t i = 1; listed && i < members->count; i++) {
        const struct aux_member *member = &members->items[i];
        listed = member->role != AUX_MEMBER_RECORDING ||
                 AUX_PUSH(&parts, (struct aux_part){member->path, member->bytes});
    }
    struct aux_error *error =
        listed ? aux_recording_open_parts(session->name, members->items[0].bytes, parts.items,
                                          parts.count, &session->recording)
               : aux_error_memory();
    free(parts.items);
    return error;
}

struct aux_error *aux_session_open_recording(struct aux_session *session)
{
    const char *input = session->options->input;
    const char *path = strcmp(input, "-") == 0 ? "/dev/stdin" : input;
    AUX_TRY(aux_pack_open(path, &session->pack));
    session->machine.catalog.search = session->options->search;
    session->machine.catalog.search.pack = session->pack;
    AUX_TRY(aux_folder_open(path, session->pack, &session->folder));
    if (session->folder)
        return aux_snapshot_open(session);
    if (session->pack)
        return open_packed(session);

    struct stat status;
    if (!session->options->spools_input || (!stat(path, &status) && S_ISDIR(status.st_mode)))
        return aux_recording_open(input, &session->recording);
    AUX_TRY(aux_file_map_input(input, &session->raw));
    return aux_recording_open_memory(session->name, session->raw, &session->recording);
}

static struct aux_error *list_members(const struct aux_session *session,
                                      struct aux_members *members)
{
    const struct aux_recording *recording = session->recording;
    struct aux_member member = {AUX_MEMBER_RECORDING, AUX_HOST, "data", .bytes = recording->file};
    AUX_TRY_ALLOC(AUX_PUSH(members, member));
    AUX_EACH (part, &recording->parts) {
        member.path = part->name;
        member.bytes = part->bytes;
        AUX_TRY_ALLOC(AUX_PUSH(members, member));
    }
    return aux_machine_list_files(&session->machine, members);
}

struct aux_error *aux_session_pack(const struct aux_session *session,
                                   const struct aux_writer *writer)
{
    if (session->folder)
        return aux_pack_write(&session->folder->files, writer);
    struct aux_members members = {0};
    struct aux_error *error = list_members(session, &members);
    if (!error)
        error = aux_pack_write(&members, writer);
    aux_members_deinit(&members);
    return error;
}
