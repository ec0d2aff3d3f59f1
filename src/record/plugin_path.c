#include "record/plugin_path.h"

#include "record/command.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char PLUGIN[] = "auxtrace-qemu.so";
/* From the folder of the installed program, and from that of the installed library. */
static const char INSTALLED[] = "../lib/auxtrace";

static bool is_in(const char *base, const char *folder, char path[static PATH_MAX])
{
    char candidate[2 * PATH_MAX];
    snprintf(candidate, sizeof candidate, "%s/%s/%s", base, folder, PLUGIN);
    return realpath(candidate, path) && access(path, R_OK) == 0;
}

static bool is_near(const char *file, char path[static PATH_MAX])
{
    char real_file[PATH_MAX];
    if (!realpath(file, real_file))
        return false;
    const char *base = dirname(real_file);
    return is_in(base, ".", path) || is_in(base, INSTALLED, path);
}

/* The shared library, or the program. */
static const char *file_of_this_code(void)
{
    Dl_info info;
    struct link_map *own = NULL;
    dladdr1(PLUGIN, &info, (void **)&own, RTLD_DL_LINKMAP);
    return own && *own->l_name ? own->l_name : "/proc/self/exe";
}

struct aux_error *aux_plugin_find(char path[static PATH_MAX])
{
    if (is_near(file_of_this_code(), path))
        return NULL;
    /* A program that was linked with the static library can lie anywhere. */
    struct aux_arena arena = {0};
    const char *program = NULL;
    aux_error_destroy(aux_command_find("auxtrace", &arena, &program));
    const bool found = program && is_near(program, path);
    aux_arena_deinit(&arena);
    return found ? NULL
                 : aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "the software unit needs %s, which is neither beside this "
                                    "program or library nor in %s from there; install auxtrace, "
                                    "and have its program in PATH",
                                    PLUGIN, INSTALLED);
}
