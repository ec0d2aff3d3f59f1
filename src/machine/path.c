#include "machine/path.h"

#include "base/compiler.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

bool aux_path_is_vdso(const char *path)
{
    return !strcmp(path, "[vdso]") || !strcmp(path, "[vdso32]") || !strcmp(path, "[vdsox32]");
}

bool aux_path_is_anonymous(const char *path)
{
    static const char *const patterns[] = {
        "",         "//anon", "\\[*]",           "/dev/zero*",   "/dev/ashmem*",
        "/memfd:*", "/SYSV*", "/anon_hugepage*", "anon_inode:*",
    };
    for (size_t i = 0; i < AUX_COUNT(patterns); i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return !aux_path_is_vdso(path);
    return false;
}

bool aux_path_is_jitted(const char *path)
{
    const char *name = strrchr(path, '/');
    return name && fnmatch("/jitted-[0-9]*-[0-9]*.so", name, 0) == 0;
}

int aux_live_path_length(const char *path)
{
    static const char mark[] = " (deleted)";
    const size_t length = strnlen(path, PATH_MAX), mark_length = sizeof mark - 1;
    const bool marked = length > mark_length && strcmp(path + length - mark_length, mark) == 0;
    return (int)(marked ? length - mark_length : length);
}

bool aux_path_climbs(const char *path)
{
    size_t depth = 0;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length > 2 || strspn(path, ".") != length)
            depth++;
        else if (length == 2 && !depth--)
            return true;
    }
    return false;
}

bool aux_is_stored_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
}
