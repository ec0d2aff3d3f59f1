/*
 * AutoFDO's text format, and llvm-profgen's, which descends from it. Each section is a count and so
 * many lines: "FIRST-LAST:COUNT" for instructions that ran equally often, and "FROM->TO:COUNT" for
 * branches.
 */
#include "analyse/arrivals.h"
#include "base/cursor.h"
#include "export/digits.h"
#include "export/edge_formats.h"

enum {
    LONGEST_LINE = 64,
    PROFGEN_PAGE_SIZE = 4096,
    PROFGEN_OUTSIDE = 1, /* The address that stands for all other binaries. */
};

struct profile {
    const struct aux_subject *subject;
    bool by_address; /* Else by file offset. */
    uint64_t base;
    struct aux_text section;
    size_t lines; /* Of the section. */
};

static uint64_t place(const struct profile *profile, uint64_t offset)
{
    return profile->by_address ? aux_subject_address(profile->subject, offset) - profile->base
                               : offset;
}

static void add_line(struct profile *profile, uint64_t from, const char *mark, uint64_t to,
                     uint64_t count)
{
    char *out = aux_text_room(&profile->section, LONGEST_LINE);
    if (!out)
        return;
    out = aux_put_long_hex(stpcpy(aux_put_long_hex(out, from), mark), to);
    out = stpcpy(aux_put_decimal(stpcpy(out, ":"), count, 1), "\n");
    profile->section.count = (size_t)(out - profile->section.items);
    profile->lines++;
}

static void end_section(struct profile *profile, struct aux_text *text)
{
    aux_text_printf(text, "%zu\n", profile->lines);
    if (profile->section.count)
        aux_text_append(text, profile->section.items, profile->section.count);
    text->failed |= profile->section.failed;
    aux_text_deinit(&profile->section);
    profile->section = (struct aux_text){0};
    profile->lines = 0;
}

static bool continues(const struct aux_insn_count *insn, const struct aux_insn_count *next)
{
    return !(insn->flags & AUX_FLAG_BRANCH) && next->offset == insn->offset + insn->length &&
           next->count == insn->count;
}

static void add_ranges(struct profile *profile)
{
    const struct aux_insn_counts *insns = &profile->subject->counts->instructions;
    const struct aux_insn_count *first = insns->items;
    AUX_EACH (last, insns)
        if (last == &AUX_LAST(insns) || !continues(last, last + 1)) {
            add_line(profile, place(profile, first->offset), "-", place(profile, last->offset),
                     last->count);
            first = last + 1;
        }
}

static void add_branches(struct profile *profile)
{
    AUX_EACH (edge, &profile->subject->counts->edges)
        if (edge->to_binary == profile->subject->index)
            add_line(profile, place(profile, edge->from), "->", place(profile, edge->to),
                     edge->count);
}

/* Of its first unit. 0 if that is not there as it is. */
static unsigned dwarf_version(const struct aux_elf *elf)
{
    struct aux_elf_section section;
    if (!aux_elf_section_named(elf, ".debug_info", &section) ||
        section.header.sh_flags & SHF_COMPRESSED)
        return 0;
    struct aux_cursor cursor = aux_cursor_over(section.bytes);
    if (aux_cursor_u32(&cursor) == UINT32_MAX)
        aux_cursor_u64(&cursor);
    return aux_cursor_u16(&cursor);
}

/* In both cases create_gcov 0.19 writes an empty profile, and says nothing. */
static struct aux_error *warn_of_old_reader(const struct aux_subject *subject)
{
    if (dwarf_version(&subject->elf) > 4)
        aux_text_add(subject->remarks,
                     "create_gcov 0.19 cannot read this binary's DWARF 5; build with -gdwarf-4\n");
    struct aux_load_segments all = {0};
    const bool listed = aux_elf_segments(&subject->elf, 0, &all);
    const struct aux_load_segment *code = subject->code.items;
    if (all.count && all.items[0].address != code->address - code->file_offset)
        aux_text_add(subject->remarks,
                     "create_gcov 0.19 misplaces code that is not laid out in memory as it is in "
                     "the file; link with GNU ld, or give lld -z separate-code\n");
    free(all.items);
    AUX_TRY_ALLOC(listed);
    return NULL;
}

struct aux_error *aux_autofdo_text(const struct aux_subject *subject, struct aux_text *text)
{
    AUX_TRY(warn_of_old_reader(subject));
    struct profile profile = {.subject = subject};
    add_ranges(&profile);
    end_section(&profile, text);
    /* Single addresses, which are read only when there are no ranges. */
    end_section(&profile, text);
    add_branches(&profile);
    end_section(&profile, text);
    return NULL;
}

struct aux_error *aux_profgen_text(const struct aux_subject *subject, struct aux_text *text)
{
    struct aux_arrival *arrivals =
        aux_arrivals_create(subject->edges, subject->index, subject->binary);
    AUX_TRY_ALLOC(arrivals);
    struct profile profile = {.subject = subject,
                              .by_address = true,
                              .base =
                                  subject->code.items[0].address & -(uint64_t)PROFGEN_PAGE_SIZE};
    add_ranges(&profile);
    end_section(&profile, text);
    add_branches(&profile);
    const struct aux_insn_counts *insns = &subject->counts->instructions;
    for (size_t i = 0; i < insns->count; i++)
        if (arrivals[i].entered)
            add_line(&profile, PROFGEN_OUTSIDE - profile.base, "->",
                     place(&profile, insns->items[i].offset), arrivals[i].entered);
    end_section(&profile, text);
    free(arrivals);
    return NULL;
}
