#include "session/raw.h"

#include "base/file.h"
#include "machine/elf.h"
#include "session/formats.h"
#include "session/session.h"

#include <limits.h>

static bool starts_with(struct aux_bytes file, const char *magic)
{
    return file.size >= strlen(magic) && memcmp(file.data, magic, strlen(magic)) == 0;
}

static bool is_flat(const struct aux_dump_options *dump)
{
    return !dump->etr_is_scattered && !dump->has_etr_catu;
}

/* A vmcore that was cut short gives what it has. */
static bool add_segments(const struct aux_elf *elf, struct aux_memory *memory)
{
    GElf_Phdr header;
    for (int i = 0; i < INT_MAX && gelf_getphdr(elf->handle, i, &header); i++) {
        if (header.p_type != PT_LOAD || header.p_offset >= elf->bytes.size)
            continue;
        const struct aux_bytes bytes = {
            elf->bytes.data + header.p_offset,
            AUX_MIN(header.p_filesz, elf->bytes.size - header.p_offset)};
        if (!aux_memory_add(memory, header.p_paddr, bytes))
            return false;
    }
    return true;
}

static struct aux_error *map_vmcore(const struct aux_session *session, struct aux_memory *memory)
{
    struct aux_elf elf;
    if (!aux_elf_init(&elf, session->raw))
        return aux_error_create(AUX_ERROR_INPUT, "%s has a damaged ELF header", session->name);
    struct aux_error *error = NULL;
    if (elf.header.e_type != ET_CORE)
        error = aux_error_create(AUX_ERROR_INPUT,
                                 "%s is an ELF file but not a vmcore; code goes in --image",
                                 session->name);
    else if (session->options->dump.has_etr_write_pointer && is_flat(&session->options->dump) &&
             !session->options->dump.has_etr_size)
        error = aux_error_create(AUX_ERROR_USAGE, "an ETR in a vmcore needs --etr-size");
    else if (!add_segments(&elf, memory))
        error = aux_error_memory();
    aux_elf_deinit(&elf);
    return error;
}

static struct aux_error *map_memory(const struct aux_session *session, struct aux_memory *memory)
{
    const struct aux_dump_options *dump = &session->options->dump;
    if (!dump->has_memory_base) {
        if (aux_elf_has_magic(session->raw))
            return map_vmcore(session, memory);
        if (starts_with(session->raw, "KDUMP   ") || starts_with(session->raw, "makedumpfile"))
            return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "%s is in one of makedumpfile's own formats; save the dump as "
                                    "ELF, with makedumpfile -E",
                                    session->name);
    }
    const bool is_buffer = dump->has_etr_write_pointer && !dump->has_memory_base && is_flat(dump);
    AUX_TRY_ALLOC(
        aux_memory_add(memory, is_buffer ? dump->etr.base : dump->memory_base, session->raw));
    return NULL;
}

/* With no size, a flat buffer is the whole input. */
static struct aux_error *read_sink(struct aux_session *session, const struct aux_memory *memory)
{
    const struct aux_dump_options *dump = &session->options->dump;
    if (!dump->has_etr_write_pointer)
        return aux_pt_output_read(memory, &dump->output, &session->raw_trace);
    struct aux_etr_output etr = dump->etr;
    etr.kind = is_flat(dump)        ? AUX_SINK_ETR_FLAT
               : dump->has_etr_catu ? AUX_SINK_ETR_CATU
                                    : AUX_SINK_ETR_SG;
    if (!dump->has_etr_size)
        etr.size = session->raw.size;
    return aux_etr_output_read(memory, &etr, &session->raw_trace);
}

static struct aux_error *find_in_memory(struct aux_session *session)
{
    struct aux_memory memory = {0};
    struct aux_error *error = map_memory(session, &memory);
    aux_memory_seal(&memory);
    if (!error)
        error = read_sink(session, &memory);
    aux_memory_deinit(&memory);
    if (!error && !session->raw_trace.count)
        return aux_error_create(AUX_ERROR_INPUT, "the trace buffer in %s was never written to",
                                session->name);
    return error;
}

static struct aux_error *check_etr_options(const struct aux_dump_options *dump, const char *format)
{
    const char *fault = NULL;
    if (!format || strcmp(format, "etm") != 0 || !dump->has_etr_write_pointer)
        fault = "a dump of an ETR needs --raw etm and --etr-rwp";
    else if (dump->has_output_base || dump->has_output_mask || dump->output.single_range ||
             dump->output.has_start)
        fault = "--output-* and --single-range are for Intel PT, and not for an ETR";
    else if (dump->etr_is_scattered && dump->has_etr_catu)
        fault = "an ETR has either --etr-sg or --etr-catu, and not both";
    else if (!dump->has_etr_base && (!is_flat(dump) || dump->has_memory_base))
        fault = "an ETR in a memory image needs --etr-base";
    else if (!dump->has_etr_size && !dump->etr_is_scattered &&
             (dump->has_etr_catu || dump->has_memory_base))
        fault = "an ETR in a memory image needs --etr-size";
    return fault ? aux_error_create(AUX_ERROR_USAGE, "%s", fault) : NULL;
}

struct aux_error *aux_raw_check_options(const struct aux_dump_options *dump, const char *format)
{
    if (dump->has_etr_base || dump->has_etr_size || dump->has_etr_write_pointer || dump->etr.full ||
        !is_flat(dump) || (dump->has_memory_base && format && strcmp(format, "etm") == 0))
        return check_etr_options(dump, format);
    const bool any = dump->has_output_base || dump->has_output_mask || dump->has_memory_base ||
                     dump->output.single_range || dump->output.has_start;
    const bool all =
        dump->has_output_base && dump->has_output_mask && format && strcmp(format, "pt") == 0;
    if (any && !all)
        return aux_error_create(AUX_ERROR_USAGE,
                                "a memory image needs --raw pt, --output-base and --output-mask");
    return NULL;
}

static bool queue_trace(struct aux_session *session)
{
    struct aux_queue *queue = aux_queues_add(&session->queues, -1, NULL);
    AUX_EACH (range, &session->raw_trace) {
        const uint64_t offset = aux_bytes_hold(session->raw, range->data)
                                    ? (uint64_t)(range->data - session->raw.data)
                                    : AUX_NO_OFFSET;
        if (!queue || !aux_queues_add_bare(&session->queues, queue, *range, offset))
            return false;
    }
    return queue;
}

struct aux_error *aux_raw_open(struct aux_session *session)
{
    const struct aux_session_options *options = session->options;
    const struct aux_format *format = aux_format_by_name(options->raw_format);
    if (!format)
        return aux_error_create(AUX_ERROR_USAGE,
                                "--raw %s is not a format that we decode; try pt or etm",
                                options->raw_format);
    AUX_TRY(aux_file_map_input(options->input, &session->raw));
    if (options->dump.has_output_base || options->dump.has_etr_write_pointer)
        AUX_TRY(find_in_memory(session));
    else if (session->raw.size)
        AUX_TRY_ALLOC(AUX_PUSH(&session->raw_trace, session->raw));
    AUX_TRY_ALLOC(queue_trace(session));

    session->has_trace_type = true;
    session->trace_type = format->type;
    AUX_EACH (image, &options->images)
        AUX_TRY(aux_machine_load_image(&session->machine, image->path, image->address));
    const struct aux_format_setup setup = {.cpuid = options->cpuid,
                                           .address_filter = options->address_filter,
                                           .registers = options->registers,
                                           .framing = options->framing,
                                           .ignore_clock = options->ignore_clock};
    return format->create(&setup, &session->decoder);
}
