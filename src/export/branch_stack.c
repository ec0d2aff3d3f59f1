#include "export/branch_stack.h"

#include "export/fields.h"
#include "export/place.h"

#include <inttypes.h>

enum {
    MAX_BLOCK_BYTES = 16 << 10, /* Between two branches. More means that some are missing. */
    BRANCH_COLUMN = 30,
    MOST_TEXT_MB = 64, /* Of one stack. Each entry can stand for thousands of lines. */
};

static bool is_too_long(const struct aux_text *text, size_t start)
{
    return text->failed || text->count - start > (size_t)MOST_TEXT_MB << 20;
}

static void add_cut(struct aux_text *text)
{
    aux_text_printf(text, "... cut at the limit of %d MB for a branch stack", MOST_TEXT_MB);
}

static void add_end(struct aux_text *text, uint64_t fields, const struct aux_view *view,
                    uint64_t ip)
{
    const bool by_name = !(fields & AUX_FIELD_BRSTACK) && fields & AUX_FIELD_BRSTACKSYM;
    const bool by_offset = !(fields & (AUX_FIELD_BRSTACK | AUX_FIELD_BRSTACKSYM));
    const struct aux_whereabouts place = by_name || by_offset || fields & AUX_FIELD_DSO
                                             ? aux_whereabouts_of(view, ip, by_name)
                                             : (struct aux_whereabouts){0};
    if (by_name)
        aux_text_symbol(text, &place, true);
    else
        aux_text_printf(text, "0x%" PRIx64, by_offset && place.region ? place.file_offset : ip);
    aux_text_dso(text, fields, &place);
}

static void add_flags(struct aux_text *text, struct perf_branch_entry entry)
{
    static const char *const types[16] = {"",         "COND", "UNCOND",  "IND",    "CALL",
                                          "IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
                                          "COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX"};
    static const char *const new_types[16] = {"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
                                              "ARCH_2",     "ARCH_3",     "ARCH_4",     "ARCH_5"};
    static const char *const speculations[4] = {"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
                                                "SPEC_CORRECT_PATH"};
    const char *type =
        entry.type == PERF_BR_EXTEND_ABI ? new_types[entry.new_type] : types[entry.type];
    aux_text_printf(text, "/%c/%c/%c/%u/%s/%s ",
                    entry.predicted ? 'P'
                    : entry.mispred ? 'M'
                                    : '-',
                    entry.in_tx ? 'X' : '-', entry.abort ? 'A' : '-', (unsigned)entry.cycles,
                    type ? type : "", speculations[entry.spec]);
}

void aux_text_branch_stack(struct aux_text *text, uint64_t fields, const struct aux_view *view,
                           const struct aux_sample *sample)
{
    if (!(fields & (AUX_FIELD_BRSTACK | AUX_FIELD_BRSTACKSYM | AUX_FIELD_BRSTACKOFF)))
        return;
    const size_t start = text->count;
    for (size_t i = 0; i < aux_sample_branch_count(sample); i++) {
        if (is_too_long(text, start)) {
            add_cut(text);
            return;
        }
        const struct perf_branch_entry entry = aux_sample_branch(sample, i);
        if (fields & AUX_FIELD_BRSTACK || !(fields & AUX_FIELD_BRSTACKSYM))
            aux_text_add(text, " ");
        add_end(text, fields, view, entry.from);
        aux_text_add(text, "/");
        add_end(text, fields, view, entry.to);
        add_flags(text, entry);
    }
}

struct listing {
    struct aux_disassembler *disassembler;
    struct aux_text *text;
    uint64_t fields;
    const struct aux_view *view;
    size_t start;       /* In `text`. */
    const char *symbol; /* Of the last heading. */
    uint64_t cycles;
};

static void add_heading(struct listing *listing, const struct aux_whereabouts *place)
{
    if (!place->symbol || place->symbol == listing->symbol)
        return;
    listing->symbol = place->symbol;
    aux_text_add(listing->text, "\t");
    aux_text_escape(listing->text, place->symbol);
    if (place->symbol_offset)
        aux_text_printf(listing->text, "+%" PRIu64, place->symbol_offset);
    aux_text_add(listing->text, ":");
    aux_text_source_line(listing->text, listing->fields, "\t", place);
    aux_text_add(listing->text, "\n");
}

static void add_outcome(struct listing *listing, const struct perf_branch_entry *branch,
                        unsigned instructions)
{
    aux_text_printf(listing->text, "\t#%s%s%s%s", branch->predicted ? " PRED" : "",
                    branch->mispred ? " MISPRED" : "", branch->in_tx ? " INTX" : "",
                    branch->abort ? " ABORT" : "");
    if (!branch->cycles)
        return;
    listing->cycles += branch->cycles;
    aux_text_printf(listing->text, " %u cycles [%" PRIu64 "]", (unsigned)branch->cycles,
                    listing->cycles);
    if (instructions)
        aux_text_printf(listing->text, " %.2f IPC", (double)instructions / branch->cycles);
}

/* Returns its length, or 0 if it is not listed. `branch` is NULL unless it is one. */
static size_t add_instruction(struct listing *listing, uint64_t ip,
                              const struct perf_branch_entry *branch, unsigned instructions)
{
    struct aux_text *text = listing->text;
    if (is_too_long(text, listing->start))
        return 0;
    const struct aux_instruction instruction =
        aux_instruction_at(listing->disassembler, listing->view, ip);
    if (!instruction.bytes.size)
        return 0;
    const struct aux_whereabouts place = aux_whereabouts_of(listing->view, ip, true);
    add_heading(listing, &place);
    aux_text_printf(text, "\t%016" PRIx64 "\t", ip);
    const size_t start = text->count;
    if (listing->fields & AUX_FIELD_BRSTACKDISASM) {
        aux_text_disassembly(text, listing->disassembler, instruction);
    } else {
        aux_text_add(text, "insn: ");
        aux_text_instruction_bytes(text, instruction);
        aux_text_add(text, " ");
    }
    if (branch)
        aux_text_printf(text, "%*s",
                        (int)(BRANCH_COLUMN - AUX_MIN(text->count - start, BRANCH_COLUMN)), "");
    if (listing->fields & AUX_FIELD_BRSTACKINSNLEN)
        aux_text_printf(text, "\tilen: %zu", instruction.bytes.size);
    if (branch) {
        aux_text_source_line(text, listing->fields, "\t srcline: ", &place);
        add_outcome(listing, branch, instructions);
    }
    aux_text_add(text, "\n");
    return instruction.bytes.size;
}

/* The instructions from `ip` to the one at `last`, which is `branch` if that is not NULL. */
static void add_block(struct listing *listing, uint64_t ip, uint64_t last,
                      const struct perf_branch_entry *branch)
{
    if (!ip || last - ip > MAX_BLOCK_BYTES)
        return;
    unsigned count = 1;
    for (size_t length; ip < last; ip += length, count++) {
        length = add_instruction(listing, ip, NULL, 0);
        if (!length)
            return;
    }
    if (ip == last)
        add_instruction(listing, ip, branch, count);
    else
        aux_text_add(listing->text, "\tmismatch of LBR data and executable\n");
}

void aux_text_branch_listing(struct aux_text *text, struct aux_disassembler *disassembler,
                             uint64_t fields, const struct aux_view *view,
                             const struct aux_sample *sample)
{
    size_t left = aux_sample_branch_count(sample);
    if (!left ||
        !(fields & (AUX_FIELD_BRSTACKINSN | AUX_FIELD_BRSTACKINSNLEN | AUX_FIELD_BRSTACKDISASM)))
        return;
    struct listing listing = {disassembler, text, fields, view, .start = text->count};
    aux_text_add(text, "\n");
    struct perf_branch_entry branch = aux_sample_branch(sample, --left);
    add_instruction(&listing, branch.from, &branch, 0);
    while (left) {
        const uint64_t start = branch.to;
        branch = aux_sample_branch(sample, --left);
        add_block(&listing, start, branch.from, &branch);
    }
    if (branch.from != sample->ip && !branch.abort)
        add_block(&listing, branch.to, sample->ip, NULL);
    if (is_too_long(text, listing.start)) {
        aux_text_add(text, "\t");
        add_cut(text);
        aux_text_add(text, "\n");
    }
}
