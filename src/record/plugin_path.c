#include "record/plugin_path.h"

#include "record/installed.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char PLUGIN[] = "auxtrace-qemu.so";

/* From the folder of the file that holds this code. */
static const char *const NEARBY[] = {
    ".",                            /* A build tree. */
    "auxtrace",                     /* The installed shared library. */
    AUX_PLUGIN_FOLDER_FROM_PROGRAM, /* The installed program. */
};

static bool is_in(const char *base, const char *folder, char path[static PATH_MAX])
{
    char candidate[2 * PATH_MAX];
    snprintf(candidate, sizeof candidate, "%s/%s/%s", base, folder, PLUGIN);
    return realpath(candidate, path) && access(path, R_OK) == 0;
}

struct aux_error *aux_plugin_find(char path[static PATH_MAX])
{
    Dl_info info;
    struct link_map *own = NULL;
    dladdr1(PLUGIN, &info, (void **)&own, RTLD_DL_LINKMAP);
    char file[PATH_MAX];
    if (!realpath(own && *own->l_name ? own->l_name : "/proc/self/exe", file))
        return aux_error_system(errno, "cannot find this program's own file");
    const char *base = dirname(file);
    for (size_t i = 0; i < AUX_COUNT(NEARBY); i++)
        if (is_in(base, NEARBY[i], path))
            return NULL;
    /* A program that was linked with the static library can be anywhere. */
    if (is_in("", AUX_PLUGIN_FOLDER, path))
        return NULL;
    return aux_error_system(errno,
                            "the software unit needs %s, which is built beside auxtrace and "
                            "installed in %s",
                            PLUGIN, AUX_PLUGIN_FOLDER);
}
