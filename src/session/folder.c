#include "session/folder.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const char index_name[] = "snapshot.ini";

/* Replaces `name` with the first of the folder's names that differ from it only in letter case. */
static void respell(const char *folder, char *name)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    bool found = false;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (!strcasecmp(entry->d_name, name) && (!found || strcmp(entry->d_name, name) < 0)) {
            memcpy(name, entry->d_name, strlen(name));
            found = true;
        }
    closedir(entries);
}

/* Gives the path of a name in a folder, in the letter case that it has there. False if too long. */
static bool descend(const char *folder, const char *name, char path[PATH_MAX])
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return false;
    struct stat status;
    if (lstat(path, &status))
        respell(folder, path + strlen(folder) + 1);
    return true;
}

static bool has_index(const char *folder)
{
    char path[PATH_MAX];
    return descend(folder, index_name, path) && !access(path, F_OK);
}

/* Copies the path of the snapshot's folder, if `path` names that or its index. */
static bool find_folder(const char *path, char name[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    const char *last = slash ? slash + 1 : path;
    const int length =
        strcasecmp(last, index_name) != 0
            ? snprintf(name, PATH_MAX, "%s", path)
            : snprintf(name, PATH_MAX, "%.*s", slash ? (int)(last - path) : 1, slash ? path : ".");
    return length < PATH_MAX && has_index(name);
}

static struct aux_error *create(const char *name, const char *root, const struct aux_pack *pack,
                                struct aux_folder **result)
{
    struct aux_folder *folder = calloc(1, sizeof *folder);
    AUX_TRY_ALLOC(folder);
    folder->name = aux_arena_strdup(&folder->arena, name);
    folder->root = root ? aux_arena_strdup(&folder->arena, root) : NULL;
    folder->pack = pack;
    if (!folder->name || (root && !folder->root)) {
        aux_folder_close(folder);
        return aux_error_memory();
    }
    *result = folder;
    return NULL;
}

struct aux_error *aux_folder_open(const char *path, const struct aux_pack *pack,
                                  struct aux_folder **result)
{
    *result = NULL;
    if (pack)
        return pack->members.items[0].role == AUX_MEMBER_SNAPSHOT ? create(path, NULL, pack, result)
                                                                  : NULL;
    char name[PATH_MAX], root[PATH_MAX];
    return find_folder(path, name) && realpath(name, root) ? create(name, root, NULL, result)
                                                           : NULL;
}

bool aux_names_folder(const char *path)
{
    char name[PATH_MAX];
    return find_folder(path, name);
}

void aux_folder_close(struct aux_folder *folder)
{
    if (!folder)
        return;
    if (!folder->pack)
        AUX_EACH (file, &folder->files)
            aux_file_unmap(file->bytes);
    free(folder->files.items);
    aux_arena_deinit(&folder->arena);
    free(folder);
}

static struct aux_error *unreadable(const struct aux_folder *folder, const char *name, int errnum)
{
    return aux_error_system(errnum, "cannot open %s in %s", name, folder->name);
}

static struct aux_error *leads_out(const struct aux_folder *folder, const char *name)
{
    return aux_error_create(AUX_ERROR_INPUT,
                            "%s names the file %s, which is outside its folder; copy the file into "
                            "the folder, and name it there",
                            folder->name, name);
}

static bool is_within(const char *root, const char *path)
{
    const size_t length = strcmp(root, "/") ? strlen(root) : 0;
    return !strncmp(path, root, length) && (path[length] == '/' || !path[length]);
}

/* Each step is checked, so what lies outside is never so much as listed. */
static struct aux_error *map_file(const struct aux_folder *folder, const char *name,
                                  struct aux_bytes *bytes)
{
    char steps[PATH_MAX], path[PATH_MAX], real[PATH_MAX];
    if (*name == '/' || *name == '\\')
        return leads_out(folder, name);
    snprintf(steps, sizeof steps, "%s", name);
    snprintf(real, sizeof real, "%s", folder->root);
    char *rest;
    for (char *step = strtok_r(steps, "/\\", &rest); step; step = strtok_r(NULL, "/\\", &rest)) {
        if (!descend(real, step, path))
            return unreadable(folder, name, ENAMETOOLONG);
        if (!realpath(path, real))
            return unreadable(folder, name, errno);
        if (!is_within(folder->root, real))
            return leads_out(folder, name);
    }
    return aux_file_map(real, bytes);
}

static const struct aux_member *find(const struct aux_members *members, const char *name)
{
    AUX_EACH (member, members)
        if (member->role == AUX_MEMBER_SNAPSHOT && !strcmp(member->path, name))
            return member;
    return NULL;
}

struct aux_error *aux_folder_read(struct aux_folder *folder, const char *name,
                                  struct aux_bytes *bytes)
{
    const struct aux_member *known = find(&folder->files, name);
    if (known) {
        *bytes = known->bytes;
        return NULL;
    }
    struct aux_member file = {.role = AUX_MEMBER_SNAPSHOT,
                              .owner = AUX_HOST,
                              .path = aux_arena_strdup(&folder->arena, name)};
    AUX_TRY_ALLOC(file.path && AUX_RESERVE(&folder->files, 1));
    if (folder->pack) {
        const struct aux_member *packed = find(&folder->pack->members, name);
        if (!packed)
            return unreadable(folder, name, ENOENT);
        file.bytes = packed->bytes;
    } else {
        AUX_TRY(map_file(folder, name, &file.bytes));
    }
    folder->files.items[folder->files.count++] = file;
    *bytes = file.bytes;
    return NULL;
}

uint64_t aux_folder_size(const struct aux_folder *folder)
{
    uint64_t size = 0;
    AUX_EACH (file, &folder->files)
        size += file->bytes.size;
    return size;
}

bool aux_folder_holds(const struct aux_folder *folder, const uint8_t *byte)
{
    AUX_EACH (file, &folder->files)
        if (aux_bytes_hold(file->bytes, byte))
            return true;
    return false;
}
