#include "export/synth_text.h"

#include "base/cursor.h"
#include "flow/event.h"

#include <inttypes.h>

enum {
    WIDTH = 34
};

/* A value that spells up to eight letters is shown as those too. */
static void add_ptwrite(struct aux_text *text, uint32_t head, uint64_t value)
{
    char letters[sizeof value + 1] = "";
    size_t length = 0;
    for (uint64_t rest = value; rest; rest >>= 8) {
        const char letter = (char)(rest & 0xff);
        if (letter < ' ' || letter > '~') {
            length = 0;
            break;
        }
        letters[length++] = letter;
    }
    aux_text_printf(text, " IP: %u payload: %#" PRIx64 " %.*s ", head & 1, value, (int)length,
                    letters);
}

static void add_frequency(struct aux_text *text, uint32_t head, uint32_t khz)
{
    const unsigned ratio = head & 0xff;
    const unsigned nominal = head >> 16 & 0xff;
    aux_text_printf(text, " cbr: %2u freq: %4u MHz ", ratio, (khz + 500) / 1000);
    if (nominal)
        aux_text_printf(text, "(%3u%%) ", (5 + 1000 * ratio / nominal) / 10);
}

static void add_interrupt(struct aux_text *text, uint32_t head, struct aux_cursor data)
{
    static const char *const events[32] = {NULL,       "INTR", "IRET",    "SMI",    "RSM",
                                           "SIPI",     "INIT", "VMENTRY", "VMEXIT", "VMEXIT_INTR",
                                           "SHUTDOWN", NULL,   "UINTR",   "UIRET"};
    static const char *const kinds[64] = {"PFA", "VMXQ", "VMXR"};
    const unsigned type = head & 0x1f;
    if (events[type])
        aux_text_printf(text, " cfe: %s", events[type]);
    else
        aux_text_printf(text, " cfe: %u", type);
    aux_text_printf(text, " IP: %u vector: %u", head >> 7 & 1, head >> 8 & 0xff);
    for (unsigned left = head >> 16; left && aux_cursor_left(&data) >= 2 * sizeof(uint64_t);
         left--) {
        const unsigned kind = aux_cursor_u64(&data) & 0x3f;
        if (kinds[kind])
            aux_text_printf(text, " %s", kinds[kind]);
        else
            aux_text_printf(text, " EVD_%u", kind);
        aux_text_printf(text, ": %#" PRIx64, aux_cursor_u64(&data));
    }
}

void aux_text_synth(struct aux_text *text, const struct aux_sample *sample)
{
    struct aux_cursor data = aux_cursor_over(sample->raw);
    const uint32_t head = aux_cursor_u32(&data);
    struct aux_cursor rest = data;
    const uint64_t value = aux_cursor_u64(&rest);
    const unsigned low = (unsigned)value;
    const size_t start = text->count;
    switch (sample->origin.attr->attr.config) {
    case AUX_NOTE_PTWRITE:
        add_ptwrite(text, head, value);
        break;
    case AUX_NOTE_MWAIT:
        aux_text_printf(text, " hints: %#x extensions: %#x ", low & 0xff,
                        (unsigned)(value >> 32) & 3);
        break;
    case AUX_NOTE_POWER_ENTRY:
        aux_text_printf(text, " hw: %u cstate: %u sub-cstate: %u ", low >> 7 & 1, low >> 12 & 0xf,
                        low >> 8 & 0xf);
        break;
    case AUX_NOTE_EXECUTION_STOP:
        aux_text_printf(text, " IP: %u ", head & 1);
        break;
    case AUX_NOTE_POWER_EXIT:
        aux_text_printf(text, " deepest cstate: %u last cstate: %u wake reason: %#x ", low & 0xf,
                        low >> 4 & 0xf, low >> 8 & 0xf);
        break;
    case AUX_NOTE_FREQUENCY:
        add_frequency(text, head, low);
        break;
    case AUX_NOTE_SYNC:
        aux_text_printf(text, " psb offs: %#" PRIx64, value);
        break;
    case AUX_NOTE_INTERRUPT:
        add_interrupt(text, head, data);
        break;
    case AUX_NOTE_INTERRUPT_FLAG:
        aux_text_printf(text, " IFLAG: %u->%u %s branch", ~head & 1, head & 1,
                        head & 2 ? "via" : "non");
        break;
    default:
        return;
    }
    aux_text_printf(text, "%*s", (int)(WIDTH - AUX_MIN(text->count - start, WIDTH)), "");
}
