#include "export/annotation_text.h"

#include "export/instruction.h"
#include "export/json.h"
#include "export/source_text.h"
#include "export/words.h"

#include <inttypes.h>

enum {
    COUNT_WIDTH = 15,
    TAKEN_WIDTH = 8,
    ADDRESS_WIDTH = 9,
    MAX_TARGETS_SHOWN = 8,
};

static void add_disassembly(struct aux_text *text, struct aux_disassembler *disassembler,
                            const struct aux_annotated_insn *insn)
{
    aux_text_disassembly(
        text, disassembler,
        (struct aux_instruction){.ip = insn->address, .isa = insn->isa, .bytes = insn->bytes});
}

/* Only all is 100%, and only none is 0%. */
static void add_share(struct aux_text *text, uint64_t part, uint64_t whole)
{
    const double share = 100.0 * (double)part / (double)whole;
    if (part == whole || !part)
        aux_text_printf(text, "%*s", TAKEN_WIDTH, part ? "100%" : "0%");
    else
        aux_text_printf(text, "%*.1f%%", TAKEN_WIDTH - 1, AUX_MAX(0.1, AUX_MIN(share, 99.9)));
}

static bool is_same_line(const struct aux_source_frame *a, const struct aux_source_frame *b)
{
    return a->line == b->line && a->file == b->file && a->inlined == b->inlined;
}

static void add_source(struct aux_text *text, struct aux_sources *sources,
                       const struct aux_annotated_insn *insn)
{
    aux_text_escape(text, basename(insn->source.file));
    aux_text_printf(text, ":%u", insn->source.line);
    if (insn->source.inlined) {
        aux_text_add(text, " (");
        aux_text_escape(text, insn->source.inlined);
        aux_text_add(text, ")");
    }
    const size_t end = text->count;
    aux_text_add(text, "  ");
    if (!aux_text_source(text, sources, insn->folder, insn->source.file, insn->source.line))
        text->count = end;
    aux_text_add(text, "\n");
}

static void add_target(struct aux_text *text, const struct aux_annotated_target *target)
{
    aux_text_escape(text, target->function ? target->function
                          : target->binary ? target->binary
                                           : "[unknown]");
    if (target->offset)
        aux_text_printf(text, "+0x%" PRIx64, target->offset);
}

static void add_target_rows(struct aux_text *text, const struct aux_annotated_target *targets,
                            const struct aux_annotated_insn *insn)
{
    for (size_t i = 0; i < AUX_MIN(insn->target_count, MAX_TARGETS_SHOWN); i++) {
        const struct aux_annotated_target *target = &targets[i];
        aux_text_printf(text, "%*s", COUNT_WIDTH, "");
        add_share(text, target->count, insn->count);
        aux_text_printf(text, " %*s    to ", ADDRESS_WIDTH, "");
        add_target(text, target);
        aux_text_add(text, "\n");
    }
    if (insn->target_count > MAX_TARGETS_SHOWN)
        aux_text_printf(text, "%*s    and %zu more\n",
                        COUNT_WIDTH + TAKEN_WIDTH + 1 + ADDRESS_WIDTH, "",
                        insn->target_count - MAX_TARGETS_SHOWN);
}

/* On 32-bit Arm any branch may have a condition, which shows when it fails. */
static bool has_share(const struct aux_annotated_insn *insn)
{
    return insn->count && aux_is_plain_branch(insn->flags) &&
           (insn->exit == AUX_EXIT_CONDITIONAL || insn->taken != insn->count);
}

static void add_row(struct aux_text *text, struct aux_disassembler *disassembler,
                    const struct aux_annotation *annotation, const struct aux_annotated_insn *insn)
{
    aux_text_count(text, insn->count, COUNT_WIDTH);
    if (has_share(insn))
        add_share(text, insn->taken, insn->count);
    else
        aux_text_printf(text, "%*s", TAKEN_WIDTH, "");
    aux_text_printf(text, " %*" PRIx64 "  ", ADDRESS_WIDTH, insn->address);
    add_disassembly(text, disassembler, insn);
    const struct aux_annotated_target *target =
        insn->target_count ? &annotation->targets.items[insn->first_target] : NULL;
    if (target && insn->exit < AUX_EXIT_INDIRECT && target->function &&
        (strcmp(target->function, annotation->name) != 0 || insn->flags & AUX_FLAG_CALL)) {
        aux_text_add(text, " <");
        add_target(text, target);
        aux_text_add(text, ">");
    }
    aux_text_add(text, "\n");
    if (target && insn->exit == AUX_EXIT_INDIRECT)
        add_target_rows(text, target, insn);
}

static void add_function(struct aux_text *text, struct aux_disassembler *disassembler,
                         struct aux_sources *sources, const struct aux_annotation *annotation)
{
    aux_text_escape(text, annotation->name);
    aux_text_add(text, annotation->is_cold ? " (cold part) in " : " in ");
    aux_text_escape(text, annotation->binary);
    if (!annotation->instructions) {
        aux_text_add(text, ": never ran\n");
        return;
    }
    aux_text_add(text, ": ");
    aux_text_count(text, annotation->instructions, 0);
    aux_text_printf(text, " instruction%s\n%*s%*s %*s\n", aux_plural(annotation->instructions),
                    COUNT_WIDTH, "count", TAKEN_WIDTH, "taken", ADDRESS_WIDTH, "address");
    AUX_EACH (insn, &annotation->insns) {
        if (insn->source.file && insn->source.line &&
            (insn == annotation->insns.items || !is_same_line(&insn[-1].source, &insn->source)))
            add_source(text, sources, insn);
        add_row(text, disassembler, annotation, insn);
    }
}

void aux_annotations_text(const struct aux_annotations *annotations, struct aux_text *text)
{
    struct aux_disassembler disassembler = aux_disassembler_for(NULL);
    struct aux_sources sources = {0};
    AUX_EACH (annotation, annotations) {
        aux_text_add(text, annotation == annotations->items ? "" : "\n");
        add_function(text, &disassembler, &sources, annotation);
    }
    aux_sources_deinit(&sources);
    aux_disassembler_deinit(&disassembler);
}

static json_t *targets_json(const struct aux_annotation *annotation,
                            const struct aux_annotated_insn *insn)
{
    json_t *targets = json_array();
    for (size_t i = 0; i < insn->target_count; i++) {
        const struct aux_annotated_target *target =
            &annotation->targets.items[insn->first_target + i];
        targets = aux_json_append(
            targets,
            json_pack("{sI so so so}", "count", (json_int_t)target->count, "binary",
                      aux_json_name(target->binary), "function", aux_json_name(target->function),
                      "offset",
                      target->binary ? json_sprintf("0x%" PRIx64, target->offset) : json_null()));
    }
    return targets;
}

static json_t *file_json(const struct aux_annotated_insn *insn)
{
    if (!insn->source.file)
        return json_null();
    struct aux_text path = {0};
    aux_text_source_path(&path, insn->folder, insn->source.file);
    json_t *file = path.failed ? NULL : aux_json_name(aux_text_string(&path));
    aux_text_deinit(&path);
    return file;
}

static json_t *insn_json(struct aux_disassembler *disassembler,
                         const struct aux_annotation *annotation,
                         const struct aux_annotated_insn *insn)
{
    struct aux_text words = {0};
    add_disassembly(&words, disassembler, insn);
    return json_pack("{so so sI so so so so so}", "address",
                     json_sprintf("0x%" PRIx64, insn->address), "text",
                     aux_json_take_string(&words), "count", (json_int_t)insn->count, "taken",
                     aux_json_number(aux_is_plain_branch(insn->flags), (json_int_t)insn->taken),
                     "targets", targets_json(annotation, insn), "file", file_json(insn), "line",
                     aux_json_number(insn->source.line, insn->source.line), "inlined",
                     aux_json_name(insn->source.inlined));
}

void aux_annotations_json(const struct aux_annotations *annotations, uint64_t gaps,
                          struct aux_text *text)
{
    struct aux_disassembler disassembler = aux_disassembler_for(NULL);
    json_t *functions = json_array();
    AUX_EACH (annotation, annotations) {
        json_t *code = json_array();
        AUX_EACH (insn, &annotation->insns)
            code = aux_json_append(code, insn_json(&disassembler, annotation, insn));
        functions = aux_json_append(
            functions,
            json_pack("{so so sb sI so}", "name", aux_json_name(annotation->name), "binary",
                      aux_json_name(annotation->binary), "cold", annotation->is_cold,
                      "instructions", (json_int_t)annotation->instructions, "code", code));
    }
    aux_disassembler_deinit(&disassembler);
    aux_text_json(text, json_pack("{sI so}", "errors", (json_int_t)gaps, "functions", functions));
}
