#include "machine/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <unistd.h>

/* POSIX lets the result of dlsym() be a function's address, which ISO C does not. */
#define LOOK_UP(library, function) (__extension__(__typeof__(function) *) dlsym(library, #function))

static bool has_servers(void)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    return urls && *urls;
}

/* Linking the library would load libcurl at every start. It stays loaded once it is needed. */
static void *load_library(void)
{
    return dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
}

static char *fetch(void *library, enum aux_fetched what, const struct aux_build_id *id)
{
    debuginfod_client *client = LOOK_UP(library, debuginfod_begin)();
    if (!client)
        return NULL;
    char *path = NULL;
    const int fd = (what == AUX_FETCH_EXECUTABLE ? LOOK_UP(library, debuginfod_find_executable)
                                                 : LOOK_UP(library, debuginfod_find_debuginfo))(
        client, id->bytes, id->size, &path);
    LOOK_UP(library, debuginfod_end)(client);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}

char *aux_debuginfod_fetch(enum aux_fetched what, const struct aux_build_id *id)
{
    void *library = id->size && has_servers() ? load_library() : NULL;
    if (!library)
        return NULL;
    char *path = fetch(library, what, id);
    dlclose(library);
    return path;
}

const char *aux_debuginfod_excuse(void)
{
    if (!has_servers())
        return NULL;
    void *library = load_library();
    if (!library)
        return "DEBUGINFOD_URLS is set but libdebuginfod.so.1 is not installed";
    dlclose(library);
    return "no server in DEBUGINFOD_URLS gave it";
}
