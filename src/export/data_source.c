#include "export/data_source.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#define FIELD(source, name, bits)                                                                  \
    ((unsigned)((source) >> PERF_MEM_##name##_SHIFT) & ((1U << (bits)) - 1))

/* Names each bit that is set and has a name. Says whether there was one. */
static bool add_names(struct aux_text *text, unsigned bits, const char *const *names, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (!(bits >> i & 1) || !names[i])
            continue;
        aux_text_add(text, any ? " or " : "");
        aux_text_add(text, names[i]);
        any = true;
    }
    return any;
}

static const char *operation_name(unsigned bits)
{
    static const char *const names[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"};
    return bits ? names[__builtin_ctz(bits)] : "No";
}

static void add_numbered_level(struct aux_text *text, uint64_t source)
{
    static const char *const hops[8] = {NULL, "core, same node", "node, same socket",
                                        "socket, same board", "board"};
    static const char *const levels[16] = {
        NULL,  "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
        NULL,  "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
        "PMEM"};
    const unsigned number = FIELD(source, LVLNUM, 4);
    const char *distance = hops[FIELD(source, HOPS, 3)];
    aux_text_add(text, FIELD(source, REMOTE, 1) ? "Remote " : "");
    if (distance)
        aux_text_printf(text, "%s ", distance);
    if (levels[number])
        aux_text_add(text, levels[number]);
    else
        aux_text_printf(text, "Unknown level %u", number);
}

/* The number of a level has taken over from the older bits. */
static void add_level(struct aux_text *text, uint64_t source)
{
    static const char *const names[] = {[3] = "L1",
                                        "LFB/MAB",
                                        "L2",
                                        "L3",
                                        "Local RAM",
                                        "Remote RAM (1 hop)",
                                        "Remote RAM (2 hops)",
                                        "Remote Cache (1 hop)",
                                        "Remote Cache (2 hops)",
                                        "I/O",
                                        "Uncached"};
    const unsigned bits = FIELD(source, LVL, 14);
    const unsigned number = FIELD(source, LVLNUM, 4);
    if (number && number != PERF_MEM_LVLNUM_NA) {
        add_numbered_level(text, source);
    } else if (!add_names(text, bits, names, AUX_COUNT(names))) {
        aux_text_add(text, "N/A");
        return;
    }
    aux_text_add(text, bits & PERF_MEM_LVL_HIT ? " hit" : bits & PERF_MEM_LVL_MISS ? " miss" : " ");
}

static void add_snoop(struct aux_text *text, uint64_t source)
{
    static const char *const names[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"};
    const unsigned bits = FIELD(source, SNOOP, 5) | FIELD(source, SNOOPX, 2) << 5;
    if (!add_names(text, bits, names, AUX_COUNT(names)))
        aux_text_add(text, "N/A");
}

static void add_translation(struct aux_text *text, unsigned bits)
{
    static const char *const names[] = {"N/A", [3] = "L1", "L2", "Walker", "Fault"};
    if (!add_names(text, bits, names, AUX_COUNT(names)))
        aux_text_add(text, "N/A");
    aux_text_add(text, bits & PERF_MEM_TLB_HIT ? " hit" : "");
    aux_text_add(text, bits & PERF_MEM_TLB_MISS ? " miss" : "");
}

void aux_text_data_source(struct aux_text *text, uint64_t source)
{
    static const char *const locks[] = {"No", "N/A", "Yes", "N/A"};
    static const char *const blocks[] = {" N/A", " Data", " Addr", " Data Addr"};
    aux_text_printf(text, "%16" PRIx64 " |OP %s|LVL ", source,
                    operation_name(FIELD(source, OP, 5)));
    add_level(text, source);
    aux_text_add(text, "|SNP ");
    add_snoop(text, source);
    aux_text_add(text, "|TLB ");
    add_translation(text, FIELD(source, TLB, 7));
    const unsigned blocked = FIELD(source, BLK, 3);
    aux_text_printf(text, "|LCK %s|BLK %s", locks[FIELD(source, LOCK, 2)],
                    blocks[blocked & PERF_MEM_BLK_NA ? 0 : blocked >> 1]);
}
