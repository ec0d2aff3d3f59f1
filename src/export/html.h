/* One page that needs nothing else: a timeline, a flame graph and a table of functions. */
#pragma once

#include "export/export.h"

AUX_MUST_USE struct aux_error *aux_export_html(struct aux_export *job);
