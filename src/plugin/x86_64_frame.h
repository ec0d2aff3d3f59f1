/* qemu 7.2 enters a signal handler with the stack 8 bytes off the alignment that the ABI promises.
 */
#pragma once

/*
 * If this thread has just entered a handler on such a frame, moves the frame to where Linux puts
 * it. Call it before the first instruction of a block, when qemu has every register in memory.
 */
void aux_x86_64_align_signal_frame(void);
