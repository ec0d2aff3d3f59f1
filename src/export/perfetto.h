/* Each thread's calls, gaps and PTWRITE values as Perfetto's track events. */
#pragma once

#include "export/export.h"

AUX_MUST_USE struct aux_error *aux_export_perfetto(struct aux_export *job);
