/*
 * "B FROM TO COUNT MISPREDICTED" is a taken branch, and "F FIRST LAST COUNT" says that control fell
 * through each boundary between two instructions. BOLT has no other way to count a block.
 *
 * A range here runs on across a call, which need not end one of BOLT's blocks. That accounts for
 * the return, so returns are not listed.
 */
#include "analyse/arrivals.h"
#include "export/digits.h"
#include "export/edge_formats.h"

enum {
    LONGEST_LINE = 64
};

/* In place of an offset: in some other binary. */
#define OUTSIDE UINT64_MAX

/* The code of which BOLT builds no graph, so that it would take a range there for a mismatch. */
struct opaque {
    struct aux_binary *binary;
    AUX_VEC(struct aux_load_segment) parts;
};

/* These two come with the C runtime, and end in a jump that BOLT cannot place. */
static bool add_runtime(void *self, const struct aux_code_symbol *found)
{
    struct opaque *opaque = self;
    struct aux_symbol symbol;
    return (strcmp(found->linkage_name, "register_tm_clones") != 0 &&
            strcmp(found->linkage_name, "deregister_tm_clones") != 0) ||
           !aux_binary_symbol(opaque->binary, found->file_offset, &symbol) ||
           AUX_PUSH(&opaque->parts, (struct aux_load_segment){0, symbol.file_offset, symbol.size});
}

static bool find_opaque(struct opaque *opaque, const struct aux_elf *elf)
{
    static const char *const stubs[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    struct aux_elf_section section;
    for (size_t i = 0; i < AUX_COUNT(stubs); i++)
        if (aux_elf_section_named(elf, stubs[i], &section) &&
            !AUX_PUSH(&opaque->parts, (struct aux_load_segment){0, section.header.sh_offset,
                                                                section.header.sh_size}))
            return false;
    return aux_binary_visit_code_symbols(opaque->binary, add_runtime, opaque);
}

static bool is_opaque(const struct opaque *opaque, uint64_t offset)
{
    AUX_EACH (part, &opaque->parts)
        if (offset - part->file_offset < part->size)
            return true;
    return false;
}

static char *put_place(char *out, const struct aux_subject *subject, uint64_t offset)
{
    out = offset == OUTSIDE ? stpcpy(out, "X:0")
                            : aux_put_long_hex(out, aux_subject_address(subject, offset));
    return stpcpy(out, " ");
}

static void add_line(struct aux_text *text, const struct aux_subject *subject, char kind,
                     uint64_t from, uint64_t to, uint64_t count)
{
    char *out = aux_text_room(text, LONGEST_LINE);
    if (!out)
        return;
    *out++ = kind;
    out = put_place(put_place(stpcpy(out, " "), subject, from), subject, to);
    out = stpcpy(aux_put_decimal(out, count, 1), kind == 'B' ? " 0\n" : "\n");
    text->count = (size_t)(out - text->items);
}

static void add_branches(const struct aux_subject *subject, struct aux_text *text)
{
    const struct aux_edge_list *edges = &subject->counts->edges;
    uint64_t leaving = 0;
    AUX_EACH (edge, edges) {
        if (edge->flags & AUX_FLAG_RETURN)
            continue;
        if (edge->to_binary == subject->index)
            add_line(text, subject, 'B', edge->from, edge->to, edge->count);
        else
            leaving += edge->count;
        if (leaving && (edge == &AUX_LAST(edges) || edge[1].from != edge->from)) {
            add_line(text, subject, 'B', edge->from, OUTSIDE, leaving);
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
            add_line(text, subject, 'B', OUTSIDE, insns->items[i].offset, arrivals[i].entered);
}

static void add_ranges(const struct aux_subject *subject, const struct aux_arrival *arrivals,
                       const struct opaque *opaque, struct aux_text *text)
{
    const struct aux_insn_counts *insns = &subject->counts->instructions;
    for (size_t first = 0, last = 1; last < insns->count; last++) {
        const uint64_t count = arrivals[last].fallen;
        if (last + 1 < insns->count && arrivals[last + 1].fallen == count)
            continue;
        if (count && !is_opaque(opaque, insns->items[first].offset))
            add_line(text, subject, 'F', insns->items[first].offset, insns->items[last].offset,
                     count);
        first = last;
    }
}

struct aux_error *aux_bolt_text(const struct aux_subject *subject, struct aux_text *text)
{
    struct aux_arrival *arrivals =
        aux_arrivals_create(subject->edges, subject->index, subject->binary);
    struct opaque opaque = {.binary = subject->binary};
    const bool ready = arrivals && find_opaque(&opaque, &subject->elf);
    if (ready) {
        add_branches(subject, text);
        add_entries(subject, arrivals, text);
        add_ranges(subject, arrivals, &opaque, text);
    }
    free(opaque.parts.items);
    free(arrivals);
    AUX_TRY_ALLOC(ready);
    return NULL;
}
