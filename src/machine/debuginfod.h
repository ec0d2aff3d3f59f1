/* Files fetched by build id from the servers in DEBUGINFOD_URLS. Without it, nothing is asked. */
#pragma once

#include "data/build_id.h"

enum aux_fetched {
    AUX_FETCH_EXECUTABLE,
    AUX_FETCH_DEBUG_FILE,
};

/* The path of the file in debuginfod's cache, which the caller frees, or NULL. */
char *aux_debuginfod_fetch(enum aux_fetched what, const struct aux_build_id *id);
/* Why a fetch gave nothing, as a clause. NULL if no server is set. */
const char *aux_debuginfod_excuse(void);
