/* Zydis, for those who need more of an x86 instruction than its class. */
#pragma once

#include "flow/insn.h"

#include <Zydis/Zydis.h>

void aux_x86_decoder_init(ZydisDecoder *decoder, enum aux_isa isa);
