/* `info`: what an input holds, and which binaries it needs. */
#pragma once

#include "session/selection.h"
#include "session/session.h"

/* The session is loaded. */
void aux_info_text(const struct aux_session *session, const struct aux_selection *selection,
                   struct aux_text *text);
