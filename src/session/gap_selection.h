/* Which gaps concern a selection. A gap lasts, so it can hide more than the thread that it hit. */
#pragma once

#include "session/session.h"

/* False only if the gap is known to hide nothing that is selected. */
bool aux_selects_gap(const struct aux_selection *selection, const struct aux_session *session,
                     const struct aux_context *context, const struct aux_event *gap);
