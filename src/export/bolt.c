/*
 * "B FROM TO COUNT MISPREDICTED" is a taken branch, and "F FIRST LAST COUNT" says that control fell
 * through each boundary between two instructions. BOLT has no other way to count a block.
 *
 * A range here runs on across a call, which need not end one of BOLT's blocks. That accounts for
 * the return, so returns are not listed.
 */
#include "analyse/arrivals.h"
#include "export/edge_formats.h"

#include <inttypes.h>

/* BOLT builds no graph of a PLT, and takes a range in one for a mismatch. */
struct stubs {
    struct aux_load_segment sections[4];
};

static struct stubs find_stubs(const struct aux_elf *elf)
{
    static const char *const names[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    struct stubs stubs = {0};
    struct aux_elf_section section;
    for (size_t i = 0; i < AUX_COUNT(names); i++)
        if (aux_elf_section_named(elf, names[i], &section))
            stubs.sections[i] = (struct aux_load_segment){.file_offset = section.header.sh_offset,
                                                          .size = section.header.sh_size};
    return stubs;
}

static bool is_stub(const struct stubs *stubs, uint64_t offset)
{
    for (size_t i = 0; i < AUX_COUNT(stubs->sections); i++)
        if (offset - stubs->sections[i].file_offset < stubs->sections[i].size)
            return true;
    return false;
}

static void add_branches(const struct aux_subject *subject, struct aux_text *text)
{
    const struct aux_edge_list *edges = &subject->counts->edges;
    uint64_t leaving = 0;
    AUX_EACH (edge, edges) {
        if (edge->flags & AUX_FLAG_RETURN)
            continue;
        const uint64_t from = aux_subject_address(subject, edge->from);
        if (edge->to_binary == subject->index)
            aux_text_printf(text, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " 0\n", from,
                            aux_subject_address(subject, edge->to), edge->count);
        else
            leaving += edge->count;
        if (leaving && (edge == &AUX_LAST(edges) || edge[1].from != edge->from)) {
            aux_text_printf(text, "B %" PRIx64 " X:0 %" PRIu64 " 0\n", from, leaving);
            leaving = 0;
        }
    }
}

static void add_entries(const struct aux_subject *subject, const struct aux_arrival *arrivals,
                        struct aux_text *text)
{
    const struct aux_insn_counts *insns = &subject->counts->instructions;
    for (size_t i = 0; i < insns->count; i++)
        if (arrivals[i].entered)
            aux_text_printf(text, "B X:0 %" PRIx64 " %" PRIu64 " 0\n",
                            aux_subject_address(subject, insns->items[i].offset),
                            arrivals[i].entered);
}

static void add_ranges(const struct aux_subject *subject, const struct aux_arrival *arrivals,
                       struct aux_text *text)
{
    const struct stubs stubs = find_stubs(&subject->elf);
    const struct aux_insn_counts *insns = &subject->counts->instructions;
    for (size_t first = 0, last = 1; last < insns->count; last++) {
        const uint64_t count = arrivals[last].fallen;
        if (last + 1 < insns->count && arrivals[last + 1].fallen == count)
            continue;
        if (count && !is_stub(&stubs, insns->items[first].offset))
            aux_text_printf(text, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n",
                            aux_subject_address(subject, insns->items[first].offset),
                            aux_subject_address(subject, insns->items[last].offset), count);
        first = last;
    }
}

struct aux_error *aux_bolt_text(const struct aux_subject *subject, struct aux_text *text)
{
    struct aux_arrival *arrivals =
        aux_arrivals_create(subject->edges, subject->index, subject->binary);
    AUX_TRY_ALLOC(arrivals);
    add_branches(subject, text);
    add_entries(subject, arrivals, text);
    add_ranges(subject, arrivals, text);
    free(arrivals);
    return NULL;
}
