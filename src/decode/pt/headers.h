/*
 * Finds the common packets' first bytes with AVX2. Read one by one, each packet has to wait for the
 * size of the last. Here each byte is sized as if it started a packet, and shuffles then follow the
 * chain of the true ones, twice as far at each step. Its twin is scan_packet() in scan.c.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    AUX_PT_HEADER_BLOCK = 32
};

/* Whether this processor can run aux_pt_list_headers(). */
bool aux_pt_can_list_headers(void);

/*
 * Lists the packets that start in some whole blocks, up to the first that is not a PAD, a short
 * TNT, a TIP with an address, an MTC, or a CYC of one or two bytes. Returns their number. It reads
 * one byte past the blocks, and may write a byte for each in them.
 */
size_t aux_pt_list_headers(const uint8_t *at, size_t blocks, uint8_t *headers);
