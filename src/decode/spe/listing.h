/* SPE packets as text, in the words of `perf script -D`. */
#pragma once

#include "queue/format.h"

size_t aux_spe_list_packet(const struct aux_decoder *decoder, struct aux_bytes bytes,
                           uint64_t *offset, struct aux_text *text);
