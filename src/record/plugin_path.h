/* Where the qemu plugin is: in a build tree, an installation, or one that was staged or moved. */
#pragma once

#include "base/error.h"

#include <limits.h>

AUX_MUST_USE struct aux_error *aux_plugin_find(char path[static PATH_MAX]);
