#include "record/archive.h"

#include "base/file.h"
#include "machine/elf.h"
#include "machine/locate.h"
#include "record/records.h"
#include "record/system.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct binary {
    const char *path;
    struct aux_build_id id; /* Empty until it is known. */
    uint64_t inode;         /* 0 if it is not known. */
};

void aux_archive_deinit(struct aux_archive *archive)
{
    aux_error_destroy(archive->cache_error);
    aux_table_deinit(&archive->listed);
}

static uint64_t key_of(const struct binary *binary)
{
    return aux_hash_bytes(binary->path, strlen(binary->path)) ^
           aux_hash_bytes(binary->id.bytes, binary->id.size);
}

/*
 * perf keeps PATH/ID/elf, and links .build-id/ID to its folder. We copy where perf makes a hard
 * link, because a program that is overwritten in place would take the link with it.
 */
static struct aux_error *copy_to_cache(const char *cache, const struct binary *binary,
                                       struct aux_bytes bytes)
{
    const bool is_file = *binary->path == '/';
    const char *name = is_file ? "elf" : "vdso";
    char id[AUX_BUILD_ID_TEXT], folder[PATH_MAX], link[PATH_MAX], path[PATH_MAX];
    aux_build_id_format(&binary->id, id);
    if (snprintf(link, sizeof link, "%s/.build-id/%.2s/%s", cache, id, id + 2) >= PATH_MAX ||
        snprintf(path, sizeof path, "%s/%s", link, name) >= PATH_MAX)
        return aux_error_system(ENAMETOOLONG, "cannot use %s", cache);
    if (access(path, R_OK) == 0)
        return NULL;

    snprintf(folder, sizeof folder, "../../%.*s/%s", aux_live_path_length(binary->path) - is_file,
             binary->path + is_file, id);
    if (snprintf(path, sizeof path, "%s/%s/%s", cache, folder + strlen("../../"), name) >= PATH_MAX)
        return aux_error_system(ENAMETOOLONG, "cannot keep %s", binary->path);
    AUX_TRY(aux_make_parents(path));
    AUX_TRY(aux_save_file(path, bytes));
    AUX_TRY(aux_make_parents(link));
    unlink(link);
    return symlink(folder, link) && errno != EEXIST
               ? aux_error_system(errno, "cannot write %s", link)
               : NULL;
}

/* Says whether `bytes` are the binary, and if so learns its build id and keeps it. */
static bool adopt(struct aux_archive *archive, struct binary *binary, struct aux_bytes bytes)
{
    struct aux_elf elf;
    if (!aux_elf_init(&elf, bytes))
        return false;
    const struct aux_build_id id = aux_elf_build_id(&elf);
    aux_elf_deinit(&elf);
    if (binary->id.size && !aux_build_id_equal(&id, &binary->id))
        return false;
    binary->id = id;
    if (!id.size && archive->cache && *binary->path == '/' && !archive->without_id[0])
        snprintf(archive->without_id, sizeof archive->without_id, "%s", binary->path);
    if (!id.size || !archive->cache)
        return true;
    struct aux_error *error = copy_to_cache(archive->cache, binary, bytes);
    if (archive->cache_error)
        aux_error_destroy(error);
    else
        archive->cache_error = error;
    return true;
}

static bool adopt_file(struct aux_archive *archive, struct binary *binary, const char *path)
{
    struct stat status;
    if (stat(path, &status) || (binary->inode && status.st_ino != binary->inode))
        return false;
    struct aux_bytes bytes;
    struct aux_error *error = aux_file_map(path, &bytes);
    if (error) {
        aux_error_destroy(error);
        return false;
    }
    const bool adopted = adopt(archive, binary, bytes);
    aux_file_unmap(bytes);
    return adopted;
}

void aux_archive_keep_early(const char *cache, const char *path, const struct aux_build_id *id)
{
    struct aux_archive archive = {.cache = cache};
    if (cache && id->size && *path == '/')
        adopt_file(&archive, &(struct binary){.path = path, .id = *id}, path);
    aux_archive_deinit(&archive);
}

/* The process may be in a container, or have ended, and its file may have been replaced. */
static void find_file(struct aux_archive *archive, struct binary *binary,
                      const struct aux_mmap2 *mmap)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/root%s", mmap->pid, binary->path);
    if (adopt_file(archive, binary, path) || adopt_file(archive, binary, binary->path) ||
        (!binary->inode && !binary->id.size))
        return;
    snprintf(path, sizeof path, "/proc/%d/exe", mmap->pid);
    if (adopt_file(archive, binary, path))
        return;
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mmap->pid, mmap->start,
             mmap->start + mmap->size);
    adopt_file(archive, binary, path);
}

struct aux_error *aux_archive_mmap(struct aux_archive *archive, uint8_t *record, size_t size)
{
    struct aux_mmap2 mmap;
    if (size <= sizeof mmap || !memchr(record + sizeof mmap, '\0', size - sizeof mmap))
        return NULL;
    memcpy(&mmap, record, sizeof mmap);
    if (!(mmap.protection & PROT_EXEC))
        return NULL;
    struct binary binary = {.path = (const char *)record + sizeof mmap};
    if (!(mmap.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
        binary.inode = mmap.inode;
    else if (!aux_build_id_set(&binary.id, (struct aux_bytes){mmap.id, sizeof mmap.id},
                               mmap.id_size) ||
             aux_table_get(&archive->listed, key_of(&binary)))
        return NULL;

    /* A process with 32-bit addresses has another vdso than ours. */
    if (strcmp(binary.path, "[vdso]") == 0 && mmap.start > UINT32_MAX)
        adopt(archive, &binary, aux_own_vdso());
    else if (*binary.path == '/')
        find_file(archive, &binary, &mmap);
    if (!binary.id.size)
        return NULL;

    mmap.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    mmap.id_size = binary.id.size;
    memset(mmap.reserved, 0, sizeof mmap.reserved);
    memcpy(mmap.id, binary.id.bytes, sizeof mmap.id);
    memcpy(record, &mmap, sizeof mmap);
    if (aux_table_get(&archive->listed, key_of(&binary)))
        return NULL;
    AUX_TRY_ALLOC(aux_table_put(&archive->listed, key_of(&binary), archive));
    return aux_data_add_build_id(archive->writer, binary.path, &binary.id, false);
}
