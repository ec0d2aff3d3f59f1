#include "machine/debuginfod.h"

#include "base/library.h"

#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <unistd.h>

static bool has_servers(void)
{
    const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
    return urls && *urls;
}

/* Linking the library would load libcurl at every start. */
static void *load_library(void)
{
    return aux_library_open("libdebuginfod", 1);
}

static char *fetch(void *library, enum aux_fetched what, const struct aux_build_id *id)
{
    debuginfod_client *client = AUX_LOOK_UP(library, debuginfod_begin)();
    if (!client)
        return NULL;
    char *path = NULL;
    const int fd = (what == AUX_FETCH_EXECUTABLE ? AUX_LOOK_UP(library, debuginfod_find_executable)
                                                 : AUX_LOOK_UP(library, debuginfod_find_debuginfo))(
        client, id->bytes, id->size, &path);
    AUX_LOOK_UP(library, debuginfod_end)(client);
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
