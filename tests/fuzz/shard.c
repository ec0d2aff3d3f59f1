/*
 * Partial results, merged and then written out. The fields: the binary that they name, a digit
 * that picks the output, and the bodies of the files, each of which gets a sound cover.
 */
#include "fuzz.h"

#include "export/annotation_text.h"
#include "export/export.h"
#include "export/report_json.h"
#include "export/report_text.h"
#include "export/stats_json.h"
#include "export/stats_text.h"
#include "export/words.h"
#include "shard/merge.h"

#include <sys/stat.h>
#include <zlib.h>

/* NOLINTBEGIN(readability-identifier-naming): libFuzzer chose the names. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

/* The binary is most of an input, and is left alone. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    (void)seed;
    struct aux_bytes rest = {data, size};
    fuzz_field(&rest);
    const size_t kept = rest.size && size < most ? size - rest.size : 0;
    return kept + LLVMFuzzerMutate(data + kept, size - kept, most - kept);
}
/* NOLINTEND(readability-identifier-naming) */

static void write_covered(const char *path, struct aux_bytes body)
{
    struct aux_text file = {0};
    aux_text_add(&file, AUX_SHARD_MAGIC);
    aux_text_little_endian(&file, AUX_SHARD_VERSION, 4);
    aux_text_little_endian(&file, crc32_z(0, body.data, body.size), 4);
    aux_text_little_endian(&file, body.size, 8);
    aux_text_append(&file, (const char *)body.data, body.size);
    fuzz_file(path, (struct aux_bytes){(const uint8_t *)file.items, file.count});
    aux_text_deinit(&file);
}

static void export(struct aux_shard_sum *sum, const char *name)
{
    const struct aux_export_format *format;
    struct aux_export job = {.session = &sum->session,
                             .edges = &sum->result.edges,
                             .profile = &sum->result.profile,
                             .writer = {fuzz_write, &(size_t){0}}};
    if (fuzz_succeeds(aux_export_find_format(name, &format)))
        fuzz_succeeds(aux_export_write(&job, format));
    aux_export_deinit(&job);
}

static void use_edges(struct aux_shard_sum *sum, unsigned choice, struct aux_text *text)
{
    static const char *const formats[] = {"lcov", "bolt", "llvm-profgen", "gcov"};
    if (choice < AUX_COUNT(formats)) {
        export(sum, formats[choice]);
        return;
    }
    struct aux_annotations annotations = {0};
    if (fuzz_succeeds(aux_annotate(&annotations, &sum->result.edges, &sum->session.machine.catalog,
                                   &sum->result.functions))) {
        aux_annotations_text(&annotations, text);
        aux_annotations_json(&annotations, 0, text);
    }
    aux_annotations_deinit(&annotations);
}

static void use_stacks(struct aux_shard_sum *sum, unsigned choice, struct aux_text *text)
{
    if (choice > AUX_REPORT_BY_LINE) {
        export(sum, choice % 2 ? "pprof" : "folded");
        return;
    }
    if (!aux_profile_total(&sum->result.profile).instructions)
        return;
    const struct aux_report_options options = {.key = choice,
                                               .links = choice != AUX_REPORT_BY_THREAD};
    struct aux_report report = {0};
    if (fuzz_succeeds(aux_report_compute(&report, &sum->result.profile, options))) {
        aux_report_text(&report, SIZE_MAX, text);
        aux_report_json(&report, SIZE_MAX, 0, text);
        if (choice == AUX_REPORT_BY_FUNCTION)
            fuzz_succeeds(aux_report_keep(&report, "inner", &sum->result.functions));
    }
    aux_report_deinit(&report);
}

static void use(struct aux_shard_merge *merge, unsigned choice)
{
    const struct aux_shard_result *result = &merge->sum.result;
    struct aux_text text = {0};
    const enum aux_shard_content content = merge->files.items[0].head.content;
    if (content == AUX_SHARD_COUNTS) {
        struct aux_stats stats = result->stats;
        stats.gaps = result->gaps;
        (choice % 2 ? aux_stats_json : aux_stats_text)(&stats, &text);
    } else {
        (content == AUX_SHARD_EDGES ? use_edges : use_stacks)(&merge->sum, choice, &text);
    }
    AUX_EACH (kind, &result->gaps.kinds) {
        aux_text_gap_place(&text, &kind->first);
        aux_gap_explain(&kind->first, &text);
    }
    aux_text_deinit(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct aux_bytes input = {data, size};
    mkdir("lib", 0700);
    fuzz_file("lib/work.so", fuzz_field(&input));
    const struct aux_bytes digit = fuzz_field(&input);
    const char *names[] = {"1.shard", "2.shard", "3.shard"};
    struct aux_shard_words paths = {.items = names};
    do
        write_covered(names[paths.count++], fuzz_field(&input));
    while (input.size && paths.count < AUX_COUNT(names));

    struct aux_shard_merge merge = {0};
    const struct aux_shard_places here = {.symfs = ".", .buildid_dir = "."};
    if (fuzz_succeeds(aux_shard_merge(&merge, &paths, here)))
        use(&merge, digit.size ? *digit.data % 8 : 0);
    aux_shard_merge_deinit(&merge);
    return 0;
}
