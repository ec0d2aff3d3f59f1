/* The guest's system calls. */
#pragma once

#include "plugin/qemu.h"

qemu_syscall_callback aux_on_call;
qemu_return_callback aux_on_return;
