/*
 * Usage: opencsd_count SNAPSHOT_FOLDER | PERF_DATA
 *
 * The baseline: counts the instructions of a formatted ETMv4 trace of one process with OpenCSD, set
 * up to be as fast as it can be. The callback only adds, the trace goes in at one call, and the
 * code is in memory, behind the library's cache of memory accesses, which is always on. Only the
 * reading of the input is ours.
 */
#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "data/recording.h"

#include <glob.h>
#include <ini.h>
#include <inttypes.h>
#include <limits.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* The words of a version 2 AUXTRACE_INFO: its header, then a block for each CPU. */
    INFO_HEADER_SIZE = 3 * 8,
    BLOCK_HEADER_SIZE = 3 * 8,
    BLOCK_TRAILER_SIZE = 2 * 8,
};

struct trace {
    dcd_tree_handle_t tree;
    struct aux_text frames;
};

/* What has been read of one .ini file. */
struct ini {
    struct trace *trace;
    ocsd_etmv4_cfg config;
    char file[PATH_MAX];
    struct aux_error *error;
};

static struct aux_error *check(ocsd_err_t status, const char *subject)
{
    char reason[256];
    ocsd_err_str(status, reason, sizeof reason);
    return status ? aux_error_create(AUX_ERROR_INPUT, "%s: %s", subject, reason) : NULL;
}

/* As in perf, ETMv4.4 implies the branches that later cores add. */
static struct aux_error *add_source(struct trace *trace, ocsd_etmv4_cfg config)
{
    config.arch_ver = (config.reg_idr1 >> 4 & 0xf) >= 4 ? ARCH_AA64 : ARCH_V8;
    config.core_prof = profile_CortexA;
    uint8_t id;
    return check(ocsd_dt_create_decoder(trace->tree, OCSD_BUILTIN_DCD_ETMV4I,
                                        OCSD_CREATE_FLG_FULL_DECODER, &config, &id),
                 "a trace source");
}

/* The file stays mapped until the end. Each core of a snapshot names the same ones. */
static struct aux_error *add_code(struct trace *trace, const char *path, uint64_t address,
                                  uint64_t offset, uint64_t size)
{
    struct aux_bytes file;
    AUX_TRY(aux_file_map(path, &file));
    offset = AUX_MIN(offset, file.size);
    const ocsd_err_t status =
        ocsd_dt_add_buffer_mem_acc(trace->tree, address, OCSD_MEM_SPACE_ANY, file.data + offset,
                                   (uint32_t)AUX_MIN(size, file.size - offset));
    return status == OCSD_ERR_MEM_ACC_OVERLAP ? NULL : check(status, path);
}

static struct aux_error *add_frames(struct trace *trace, struct aux_bytes frames)
{
    aux_text_append(&trace->frames, (const char *)frames.data, frames.size);
    return trace->frames.failed ? aux_error_memory() : NULL;
}

static struct aux_error *add_sources(struct trace *trace, struct aux_bytes info)
{
    struct aux_cursor words = aux_cursor_over(info);
    aux_cursor_take(&words, INFO_HEADER_SIZE);
    while (aux_cursor_left(&words) && !words.overrun) {
        ocsd_etmv4_cfg config = {0};
        uint32_t *const registers[] = {&config.reg_configr, &config.reg_traceidr, &config.reg_idr0,
                                       &config.reg_idr1,    &config.reg_idr2,     &config.reg_idr8};
        aux_cursor_take(&words, BLOCK_HEADER_SIZE);
        for (size_t i = 0; i < AUX_COUNT(registers); i++)
            *registers[i] = (uint32_t)aux_cursor_u64(&words);
        aux_cursor_take(&words, BLOCK_TRAILER_SIZE);
        AUX_TRY(add_source(trace, config));
    }
    return NULL;
}

static struct aux_error *visit(void *self, const struct aux_record *record)
{
    const struct aux_mmap_record *map = &record->mmap;
    if (record->type == PERF_RECORD_MMAP2)
        return add_code(self, map->path, map->start, map->file_offset, map->size);
    if (record->type == AUX_RECORD_AUXTRACE_INFO)
        return add_sources(self, record->info.details);
    return record->type == AUX_RECORD_AUXTRACE ? add_frames(self, record->buffer.trace) : NULL;
}

static struct aux_error *read_recording(struct trace *trace, const char *path)
{
    struct aux_recording *recording;
    AUX_TRY(aux_recording_open(path, &recording));
    struct aux_error *const error = aux_recording_read(recording, visit, trace);
    aux_recording_close(recording);
    return error;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* In a section, `file` comes before `address` and `format`. */
static struct aux_error *take_setting(struct ini *ini, const char *name, const char *value)
{
    ocsd_etmv4_cfg *config = &ini->config;
    const struct {
        const char *name;
        uint32_t *value;
    } registers[] = {{"TRCCONFIGR", &config->reg_configr}, {"TRCTRACEIDR", &config->reg_traceidr},
                     {"TRCIDR0(", &config->reg_idr0},      {"TRCIDR1(", &config->reg_idr1},
                     {"TRCIDR2(", &config->reg_idr2},      {"TRCIDR8(", &config->reg_idr8}};
    const uint64_t number = strtoull(value, NULL, 0);
    for (size_t i = 0; i < AUX_COUNT(registers); i++)
        if (starts_with(name, registers[i].name))
            *registers[i].value = (uint32_t)number;
    if (strcmp(name, "file") == 0)
        snprintf(ini->file, sizeof ini->file, "%s", value);
    if (strcmp(name, "address") == 0)
        return add_code(ini->trace, ini->file, number, 0, UINT32_MAX);
    if (strcmp(name, "format") != 0)
        return NULL;
    struct aux_bytes frames;
    AUX_TRY(aux_file_map(ini->file, &frames));
    return add_frames(ini->trace, frames);
}

static int on_setting(void *self, const char *section, const char *name, const char *value)
{
    (void)section;
    struct ini *ini = self;
    if (!ini->error)
        ini->error = take_setting(ini, name, value);
    return true;
}

static struct aux_error *read_ini(struct trace *trace, const char *path)
{
    struct ini ini = {.trace = trace};
    if (ini_parse(path, on_setting, &ini) != 0 && !ini.error)
        return aux_error_create(AUX_ERROR_INPUT, "cannot read %s", path);
    return ini.error || !ini.config.reg_traceidr ? ini.error : add_source(trace, ini.config);
}

/* That in the current folder. */
static struct aux_error *read_snapshot(struct trace *trace)
{
    glob_t files = {0};
    glob("*.ini", 0, NULL, &files);
    struct aux_error *error = NULL;
    for (size_t i = 0; i < files.gl_pathc && !error; i++)
        error = read_ini(trace, files.gl_pathv[i]);
    globfree(&files);
    return error;
}

static ocsd_datapath_resp_t on_element(const void *total, const ocsd_trc_index_t index,
                                       const uint8_t id, const ocsd_generic_trace_elem *element)
{
    (void)index, (void)id;
    if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
        *(uint64_t *)total += element->num_instr_range;
    return OCSD_RESP_CONT;
}

static struct aux_error *count(struct trace *trace, const char *input, uint64_t *instructions)
{
    AUX_TRY_ALLOC(trace->tree);
    AUX_TRY(chdir(input) == 0 ? read_snapshot(trace) : read_recording(trace, input));
    AUX_TRY(check(ocsd_dt_set_gen_elem_outfn(trace->tree, on_element, instructions), "the output"));
    const struct aux_bytes frames = {(const uint8_t *)trace->frames.items, trace->frames.count};
    uint32_t done = 0;
    ocsd_datapath_resp_t response = ocsd_dt_process_data(trace->tree, OCSD_OP_DATA, 0,
                                                         (uint32_t)frames.size, frames.data, &done);
    if (OCSD_DATA_RESP_IS_CONT(response))
        response = ocsd_dt_process_data(trace->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
    if (!OCSD_DATA_RESP_IS_CONT(response) || done != frames.size)
        return aux_error_create(AUX_ERROR_INPUT, "decoding stopped at byte %" PRIu32, done);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: opencsd_count SNAPSHOT_FOLDER | PERF_DATA\n", stderr);
        return 2;
    }
    struct trace trace = {
        .tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN)};
    uint64_t instructions = 0;
    struct aux_error *const error = count(&trace, argv[1], &instructions);
    aux_text_deinit(&trace.frames);
    ocsd_destroy_dcd_tree(trace.tree);

    if (error) {
        fprintf(stderr, "opencsd_count: %s\n", error->message);
        aux_error_destroy(error);
        return 1;
    }
    printf("{\"instructions\": %" PRIu64 "}\n", instructions);
    return 0;
}
