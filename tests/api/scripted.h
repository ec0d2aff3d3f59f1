/*
 * A decoder whose packets are calls: a letter and three words, the arguments of one aux_walk_*().
 * When it is destroyed, it prints which of its callbacks were called.
 */
#pragma once

#include <auxtrace/decoder.h>

extern const struct aux_decoder_type scripted_decoder;
