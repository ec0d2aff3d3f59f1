/* A session to and from a pack. */
#pragma once

#include "session/session.h"

/* Opens the session's input, which may be a pack. */
AUX_MUST_USE struct aux_error *aux_session_open_recording(struct aux_session *session);

/* Writes a loaded session whose options have `spools_input`, with the files that were found. */
AUX_MUST_USE struct aux_error *aux_session_pack(const struct aux_session *session,
                                                const struct aux_writer *writer);
