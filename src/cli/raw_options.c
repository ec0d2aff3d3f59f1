#include "cli/raw_options.h"

#include "base/number.h"
#include "cli/search_options.h"

enum {
    KEY_RAW = CLI_FIRST_KEY,
    KEY_IMAGE,
    KEY_CPUID,
    KEY_FILTER,
    KEY_OUTPUT_BASE,
    KEY_OUTPUT_MASK,
    KEY_OUTPUT_START,
    KEY_SINGLE_RANGE,
    KEY_MEMORY_BASE,
    KEY_REGISTERS,
    KEY_FRAMING,
    KEY_ETR_BASE,
    KEY_ETR_SIZE,
    KEY_ETR_RWP,
    KEY_ETR_FULL,
    KEY_ETR_SG,
    KEY_ETR_CATU,
};

static const struct argp_option bare_options[] = {
    {"raw", KEY_RAW, "FORMAT", 0, "The input is a bare buffer of this format: pt or etm", 0},
    {"image", KEY_IMAGE, "FILE@ADDRESS", 0,
     "The traced code: an ELF file moved by ADDRESS, or any other file at ADDRESS. May be repeated",
     0},
    {"cpuid", KEY_CPUID, "ID", 0, "The traced CPU, for its errata, as in GenuineIntel,6,85", 0},
    {"filter", KEY_FILTER, "FILTER", 0,
     "The address filters that were in force, as in 'filter 0x1000/0x80'", 0},
    {"registers", KEY_REGISTERS, "LIST", 0,
     "The CoreSight sources' registers, as in TRCCONFIGR=0xc1,TRCIDR2=0x1088. May be repeated", 0},
    {"framing", KEY_FRAMING, "KIND", 0,
     "How CoreSight trace is framed: memory, port, dstream or none (default: by its start)", 0},
    {0},
};

static const struct argp_option memory_options[] = {
    {"output-base", KEY_OUTPUT_BASE, "VALUE", 0, "The last value of IA32_RTIT_OUTPUT_BASE", 0},
    {"output-mask", KEY_OUTPUT_MASK, "VALUE", 0, "The last value of IA32_RTIT_OUTPUT_MASK_PTRS", 0},
    {"output-start", KEY_OUTPUT_START, "ADDRESS", 0,
     "The output base when tracing began, if the buffer has not wrapped since", 0},
    {"single-range", KEY_SINGLE_RANGE, NULL, 0, "The output was one range, without ToPA", 0},
    {"etr-base", KEY_ETR_BASE, "ADDRESS", 0, "The ETR's DBA: its buffer, or its first table", 0},
    {"etr-size", KEY_ETR_SIZE, "BYTES", 0,
     "4 times the ETR's RSZ (default: the input is the buffer)", 0},
    {"etr-rwp", KEY_ETR_RWP, "ADDRESS", 0, "The ETR's write pointer, RWP", 0},
    {"etr-full", KEY_ETR_FULL, NULL, 0, "STS.Full was set: the buffer has wrapped", 0},
    {"etr-sg", KEY_ETR_SG, NULL, 0, "The ETR was in scatter-gather mode", 0},
    {"etr-catu", KEY_ETR_CATU, "ADDRESS", 0, "The ETR wrote through a CATU, with this SLADDR", 0},
    {"memory-base", KEY_MEMORY_BASE, "ADDRESS", 0,
     "The physical address at which a flat image starts (default: 0)", 0},
    {0},
};

static bool skip_cpuid_number(const char **text)
{
    const size_t digits = **text == ',' ? strspn(*text + 1, "0123456789") : 0;
    if (digits < 1 || digits > 3)
        return false;
    *text += 1 + digits;
    return true;
}

/* The vendor, then the family, the model and perhaps the stepping. */
static const char *parse_cpuid(const char *text)
{
    static const char vendor[] = "GenuineIntel";
    unsigned numbers = 0;
    const char *at = text;
    if (strncmp(text, vendor, strlen(vendor)) == 0)
        for (at += strlen(vendor); skip_cpuid_number(&at);)
            numbers++;
    if (*at || numbers < 2 || numbers > 3)
        cli_refuse_usage("--cpuid takes a family and a model in decimal, as in GenuineIntel,6,85, "
                         "and not \"%s\"",
                         text);
    return text;
}

static void add_image(char *text, struct aux_session_options *options)
{
    struct aux_image image = {.path = text};
    char *mark = strrchr(text, '@');
    if (!mark || !aux_parse_number(mark + 1, &image.address))
        cli_refuse_usage("--image takes FILE@ADDRESS, as in a.out@0 or code.bin@0x400000, "
                         "and not \"%s\"",
                         text);
    *mark = '\0';
    cli_check_option(AUX_PUSH(&options->images, image) ? NULL : aux_error_memory());
}

static error_t parse_bare_option(int key, char *argument, struct argp_state *state)
{
    struct cli_reader *reader = state->input;
    struct aux_session_options *options = &reader->options;
    switch (key) {
    case KEY_RAW:
        options->raw_format = argument;
        return 0;
    case KEY_IMAGE:
        add_image(argument, options);
        return 0;
    case KEY_CPUID:
        options->cpuid = parse_cpuid(argument);
        return 0;
    case KEY_FILTER:
        options->address_filter = argument;
        return 0;
    case KEY_REGISTERS:
        aux_text_printf(&reader->registers, "%s,", argument);
        options->registers = aux_text_string(&reader->registers);
        cli_check_option(reader->registers.failed ? aux_error_memory() : NULL);
        return 0;
    case KEY_FRAMING:
        options->framing = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void take_address(const char *option, const char *text, uint64_t *address, bool *given)
{
    *address = cli_parse_address(option, text);
    *given = true;
}

static error_t parse_memory_option(int key, char *argument, struct argp_state *state)
{
    struct cli_reader *reader = state->input;
    struct aux_dump_options *dump = &reader->options.dump;
    switch (key) {
    case KEY_OUTPUT_BASE:
        take_address("--output-base", argument, &dump->output.base, &dump->has_output_base);
        return 0;
    case KEY_OUTPUT_MASK:
        take_address("--output-mask", argument, &dump->output.mask_ptrs, &dump->has_output_mask);
        return 0;
    case KEY_OUTPUT_START:
        take_address("--output-start", argument, &dump->output.start, &dump->output.has_start);
        return 0;
    case KEY_SINGLE_RANGE:
        dump->output.single_range = true;
        return 0;
    case KEY_MEMORY_BASE:
        take_address("--memory-base", argument, &dump->memory_base, &dump->has_memory_base);
        return 0;
    case KEY_ETR_BASE:
        take_address("--etr-base", argument, &dump->etr.base, &dump->has_etr_base);
        return 0;
    case KEY_ETR_SIZE:
        take_address("--etr-size", argument, &dump->etr.size, &dump->has_etr_size);
        return 0;
    case KEY_ETR_RWP:
        take_address("--etr-rwp", argument, &dump->etr.write_pointer, &dump->has_etr_write_pointer);
        return 0;
    case KEY_ETR_FULL:
        dump->etr.full = true;
        return 0;
    case KEY_ETR_SG:
        dump->etr_is_scattered = true;
        return 0;
    case KEY_ETR_CATU:
        take_address("--etr-catu", argument, &dump->etr.catu_table, &dump->has_etr_catu);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp cli_bare_argp = {.options = bare_options, .parser = parse_bare_option};
const struct argp cli_memory_argp = {.options = memory_options, .parser = parse_memory_option};

void cli_check_raw_options(const struct aux_session_options *options)
{
    const char *format = options->raw_format, *search_option = cli_search_option(&options->search);
    if (options->images.count && !format && !aux_names_folder(options->input))
        cli_refuse_usage("--image goes with --raw; for a perf.data, use --symfs DIR");
    if (search_option && format)
        cli_refuse_usage("%s goes with a perf.data; for --raw, use --image FILE@ADDRESS",
                         search_option);
    const bool is_etm = format && strcmp(format, "etm") == 0;
    if (!is_etm && (options->registers || options->framing))
        cli_refuse_usage("--registers and --framing go with --raw etm");
    if (is_etm && (options->cpuid || options->address_filter))
        cli_refuse_usage("--cpuid and --filter are for Intel PT");
    cli_check_option(aux_raw_check_options(&options->dump, format));
}
