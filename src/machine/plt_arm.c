#include "machine/plt_arm.h"

#include "base/cursor.h"

/* Takes the next word if it has `value` under `mask`. Gives 0 if not. */
static uint32_t take(struct aux_cursor *cursor, uint32_t mask, uint32_t value)
{
    struct aux_cursor after = *cursor;
    const uint32_t word = aux_cursor_u32(&after);
    if (after.overrun || (word & mask) != value)
        return 0;
    *cursor = after;
    return word;
}

static uint64_t adrp_target(uint32_t word, uint64_t address)
{
    const int32_t pages = (int32_t)((word >> 5) << 13 | (word >> 29 & 3) << 11) >> 11;
    return ((address >> 12) + (uint64_t)pages) << 12;
}

size_t aux_plt_read_a64(struct aux_bytes code, uint64_t address, uint64_t *slot)
{
    struct aux_cursor cursor = aux_cursor_over(code);
    *slot = 0;
    take(&cursor, ~0U, 0xd503245f);                        /* bti c */
    const bool is_header = take(&cursor, ~0U, 0xa9bf7bf0); /* stp x16, x30, [sp, #-16]! */
    address += cursor.position;
    const uint32_t page = take(&cursor, 0x9f00001f, 0x90000010); /* adrp x16, page */
    const uint32_t load = take(&cursor, 0xffc003ff, 0xf9400211); /* ldr x17, [x16, #offset] */
    take(&cursor, 0xffc003ff, 0x91000210);                       /* add x16, x16, #offset */
    take(&cursor, 0xffffffbf, 0xd503219f);                       /* autia1716, autib1716 */
    if (!page || !load || !take(&cursor, ~0U, 0xd61f0220))       /* br x17 */
        return 4;
    while (take(&cursor, ~0U, 0xd503201f)) /* nop */
        continue;
    if (!is_header)
        *slot = adrp_target(page, address) + (uint64_t)(load >> 10 & 0xfff) * 8;
    return cursor.position;
}

/* Eight bits, rotated right. */
static uint32_t modified_immediate(uint32_t word)
{
    const uint32_t value = word & 0xff, by = (word >> 8 & 0xf) * 2;
    return value >> by | value << (-by & 31);
}

size_t aux_plt_read_a32(struct aux_bytes code, uint64_t address, uint64_t *slot)
{
    struct aux_cursor cursor = aux_cursor_over(code);
    *slot = 0;
    take(&cursor, 0xffff, 0x4778); /* bx pc, for callers in T32 that cannot use BLX */
    uint32_t sum = (uint32_t)(address + cursor.position + 8);
    uint32_t word = take(&cursor, 0xfffff000, 0xe28fc000); /* add ip, pc, #high */
    if (!word)
        return 4;
    do
        sum += modified_immediate(word);
    while ((word = take(&cursor, 0xfffff000, 0xe28cc000))); /* add ip, ip, #middle */
    word = take(&cursor, 0xfffff000, 0xe5bcf000);           /* ldr pc, [ip, #low]! */
    if (!word)
        return 4;
    *slot = sum + (word & 0xfff);
    return cursor.position;
}
