/* Describes each block as qemu translates it, and plants the calls that follow it when it runs. */
#pragma once

#include "plugin/qemu.h"

qemu_translate_callback aux_on_translate;
