/* What the host's signals show of the guest's, and where qemu's use of them needs mending. */
#pragma once

#include <stdbool.h>

/* Call the first before qemu sets its handlers, and the second after. */
void aux_host_signals_remember(void);
void aux_host_signals_adjust(void);

/* Whether qemu holds a signal for this thread, and so will restart the system call that it is in.
 */
bool aux_host_signal_is_held(void);
