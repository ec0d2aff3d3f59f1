/* `dump`: the records of an input in the order of the file, and the packets of its trace. */
#pragma once

#include "session/selection.h"
#include "session/session.h"

/* The session is open, and not loaded. */
AUX_MUST_USE struct aux_error *aux_dump_write(struct aux_session *session,
                                              const struct aux_selection *selection,
                                              const struct aux_writer *writer);
