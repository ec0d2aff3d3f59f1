/*
 * A CoreSight snapshot, as Arm's debuggers and OpenCSD's tests save one. snapshot.ini lists a file
 * for each device, which is a core with its memory dumps or a trace source with its registers, and
 * names the file that ties buffers to sources, and sources to cores.
 */
#pragma once

#include "base/error.h"

struct aux_session;

/* Reads the session's folder: creates the decoder, loads the code and queues the buffers. */
AUX_MUST_USE struct aux_error *aux_snapshot_open(struct aux_session *session);
