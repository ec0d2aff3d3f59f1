#include "base/number.h"
#include "base/pool.h"
#include "cli/help.h"
#include "cli/reader.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEY_SYMFS = 0x100,
    KEY_BUILDID_DIR,
    KEY_KALLSYMS,
    KEY_GUESTMOUNT,
    KEY_GUESTVMLINUX,
    KEY_GUESTKALLSYMS,
    KEY_GUESTMODULES,
    KEY_GUEST_CODE,
    KEY_STRICT,
    KEY_TRUST_CLOCK,
    KEY_PID,
    KEY_TID,
    KEY_TIME,
    KEY_RAW,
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

static const struct argp_option options[] = {
    {.doc = "Input:", .group = CLI_TOPIC_INPUT},
    {"input", 'i', "FILE", 0, "Read FILE, or stdin for - (default: perf.data)", 0},
    {"strict", KEY_STRICT, NULL, 0, "Exit with status 3 if the trace has gaps or is damaged", 0},
    {"force", 'f', NULL, 0, "Accepted for perf's sake: a file is read whoever owns it", 0},

    {.doc = "Decoding:", .group = CLI_TOPIC_DECODING},
    {"jobs", 'j', "N", 0, "Decode on N threads (default: one for each CPU)", 0},
    {"trust-clock", KEY_TRUST_CLOCK, NULL, 0,
     "Take CoreSight's timestamps for perf's time, as --itrace=T does", 0},

    {.doc = "Finding binaries:", .group = CLI_TOPIC_BINARIES},
    {"symfs", KEY_SYMFS, "DIR", 0, "Look for binaries under DIR", 0},
    {"buildid-dir", KEY_BUILDID_DIR, "DIR", 0, "perf's build-id cache (default: ~/.debug)", 0},

    {.doc = "The kernel and guests:", .group = CLI_TOPIC_KERNELS},
    {"vmlinux", 'k', "FILE", 0, "The traced kernel's image", 0},
    {"kallsyms", KEY_KALLSYMS, "FILE", 0,
     "The traced kernel's /proc/kallsyms, perhaps with a kcore beside it", 0},
    {"guestmount", KEY_GUESTMOUNT, "DIR", 0, "Each guest's root is at DIR/HYPERVISOR_PID", 0},
    {"guestvmlinux", KEY_GUESTVMLINUX, "FILE", 0,
     "The kernel image of guests that are not under --guestmount", 0},
    {"guestkallsyms", KEY_GUESTKALLSYMS, "FILE", 0,
     "The /proc/kallsyms of guests that are not under --guestmount", 0},
    {"guestmodules", KEY_GUESTMODULES, "FILE", 0,
     "The /proc/modules of guests that are not under --guestmount", 0},
    {"guest-code", KEY_GUEST_CODE, NULL, 0, "A guest's code is in its hypervisor's process", 0},

    {.doc = "Filters by thread and CPU:", .group = CLI_TOPIC_FILTERS},
    {"pid", KEY_PID, "LIST", 0, "Only these processes", 0},
    {"tid", KEY_TID, "LIST", 0, "Only these threads", 0},
    {"cpu", 'C', "LIST", 0, "Only these CPUs, as in 0,4-7", 0},
    {"comms", 'c', "LIST", 0, "Only threads with these names", 0},

    {.doc = "Filters by time:", .group = CLI_TOPIC_TIME},
    {"time", KEY_TIME, "START,END", 0, "Only these seconds, or a share such as 10%/2 or 40%-60%",
     0},

    {.doc = "A bare trace:", .group = CLI_TOPIC_BARE},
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

    {.doc = "A bare trace in a memory image or an ELF vmcore:", .group = CLI_TOPIC_MEMORY},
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

void cli_check_option(struct aux_error *error)
{
    if (error)
        exit(cli_finish(error));
}

static void take_address(const char *option, const char *text, uint64_t *address, bool *given)
{
    *given = aux_parse_number(text, address);
    if (!*given)
        cli_check_option(aux_error_create(
            AUX_ERROR_USAGE, "%s takes a number, as in 0x1f000, and not \"%s\"", option, text));
}

unsigned cli_parse_count(const char *option, const char *text, unsigned most)
{
    uint64_t number;
    if (!aux_parse_number(text, &number) || strpbrk(text, "xX") || number < 1 || number > most)
        cli_check_option(aux_error_create(
            AUX_ERROR_USAGE, "%s takes a number from 1 to %u, and not \"%s\"", option, most, text));
    return (unsigned)number;
}

const char *cli_parse_names(const char *option, const char *text)
{
    if (!text[strspn(text, ",")])
        cli_check_option(aux_error_create(AUX_ERROR_USAGE, "%s needs at least one name", option));
    return text;
}

void cli_parse_itrace(const char *letters, struct aux_itrace *itrace)
{
    cli_check_option(aux_itrace_parse(letters, itrace));
    if (!letters[strspn(letters, ", ")])
        cli_warn("--itrace= has no letters, so it makes no samples; for the default, leave out "
                 "the =");
}

static bool skip_cpuid_number(const char **text)
{
    const size_t digits = **text == ',' ? strspn(*text + 1, "0123456789") : 0;
    if (digits < 1 || digits > 3)
        return false;
    *text += 1 + digits;
    return true;
}

/* The vendor, then the family, the model and perhaps the stepping. */
static struct aux_error *check_cpuid(const char *text)
{
    static const char vendor[] = "GenuineIntel";
    unsigned numbers = 0;
    const char *at = text;
    if (strncmp(text, vendor, strlen(vendor)) == 0)
        for (at += strlen(vendor); skip_cpuid_number(&at);)
            numbers++;
    if (*at || numbers < 2 || numbers > 3)
        return aux_error_create(AUX_ERROR_USAGE,
                                "--cpuid takes a family and a model in decimal, as in "
                                "GenuineIntel,6,85, and not \"%s\"",
                                text);
    return NULL;
}

static struct aux_error *parse_image(char *text, struct aux_session_options *session)
{
    struct aux_image image = {.path = text};
    char *mark = strrchr(text, '@');
    if (!mark || !aux_parse_number(mark + 1, &image.address))
        return aux_error_create(AUX_ERROR_USAGE,
                                "--image takes FILE@ADDRESS, as in a.out@0 or code.bin@0x400000, "
                                "and not \"%s\"",
                                text);
    *mark = '\0';
    AUX_TRY_ALLOC(AUX_PUSH(&session->images, image));
    return NULL;
}

static struct aux_error *check_whole(const struct cli_reader *reader)
{
    if (reader->options.images.count && !reader->options.raw_format &&
        !aux_names_folder(reader->options.input))
        return aux_error_create(AUX_ERROR_USAGE,
                                "--image goes with --raw; for a perf.data, use --symfs DIR");
    if (reader->search_option && reader->options.raw_format)
        return aux_error_create(AUX_ERROR_USAGE,
                                "--%s goes with a perf.data; for --raw, use --image FILE@ADDRESS",
                                reader->search_option);
    const char *format = reader->options.raw_format;
    const bool is_etm = format && strcmp(format, "etm") == 0;
    if (!is_etm && (reader->options.registers || reader->options.framing))
        return aux_error_create(AUX_ERROR_USAGE, "--registers and --framing go with --raw etm");
    if (is_etm && (reader->options.cpuid || reader->options.address_filter))
        return aux_error_create(AUX_ERROR_USAGE, "--cpuid and --filter are for Intel PT");
    return aux_raw_check_options(&reader->options.dump, reader->options.raw_format);
}

/* A name that is mistyped would otherwise show only as code that is missing. */
static const char *existing(const char *option, const char *path, bool is_folder)
{
    struct stat status;
    int errnum = 0;
    if (!stat(path, &status) && S_ISDIR(status.st_mode) != is_folder)
        errnum = is_folder ? ENOTDIR : EISDIR;
    else if (access(path, is_folder ? X_OK : R_OK))
        errnum = errno;
    if (errnum)
        cli_check_option(aux_error_system(errnum, "%s: cannot read %s", option, path));
    return path;
}

static const char *readable(const char *option, const char *path)
{
    return existing(option, path, false);
}

const char *cli_parse_folder(const char *option, const char *path)
{
    return existing(option, path, true);
}

static const char *name_of(int key)
{
    for (size_t i = 0; i < AUX_COUNT(options); i++)
        if (options[i].key == key)
            return options[i].name;
    return NULL;
}

static error_t parse_search_option(int key, const char *argument, struct aux_search_path *search)
{
    switch (key) {
    case KEY_SYMFS:
        search->symfs = cli_parse_folder("--symfs", argument);
        return 0;
    case KEY_BUILDID_DIR:
        search->buildid_dir = cli_parse_folder("--buildid-dir", argument);
        return 0;
    case 'k':
        search->kernel.vmlinux = readable("--vmlinux", argument);
        return 0;
    case KEY_KALLSYMS:
        search->kernel.kallsyms = readable("--kallsyms", argument);
        return 0;
    case KEY_GUESTMOUNT:
        search->guestmount = cli_parse_folder("--guestmount", argument);
        return 0;
    case KEY_GUESTVMLINUX:
        search->guest_kernel.vmlinux = readable("--guestvmlinux", argument);
        return 0;
    case KEY_GUESTKALLSYMS:
        search->guest_kernel.kallsyms = readable("--guestkallsyms", argument);
        return 0;
    case KEY_GUESTMODULES:
        search->guest_kernel.modules = readable("--guestmodules", argument);
        return 0;
    case KEY_GUEST_CODE:
        search->guest_code = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_coresight_option(int key, const char *argument, struct cli_reader *reader)
{
    struct aux_dump_options *dump = &reader->options.dump;
    switch (key) {
    case KEY_REGISTERS:
        aux_text_printf(&reader->registers, "%s,", argument);
        reader->options.registers = aux_text_string(&reader->registers);
        cli_check_option(reader->registers.failed ? aux_error_memory() : NULL);
        return 0;
    case KEY_TRUST_CLOCK:
        reader->options.trust_clock = true;
        return 0;
    case KEY_FRAMING:
        reader->options.framing = argument;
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

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct cli_reader *reader = state->input;
    struct aux_session_options *session = &reader->options;
    struct aux_dump_options *dump = &session->dump;
    switch (key) {
    case 'i':
        session->input = argument;
        reader->names_input = true;
        break;
    case 'j':
        reader->run.workers = cli_parse_count("-j", argument, AUX_MAX_WORKERS);
        break;
    case KEY_STRICT:
        reader->strict = true;
        break;
    case 'f':
        break;
    case KEY_PID:
        cli_check_option(aux_parse_ids("--pid", argument, &reader->selection.pids));
        break;
    case KEY_TID:
        cli_check_option(aux_parse_ids("--tid", argument, &reader->selection.tids));
        break;
    case 'C':
        cli_check_option(aux_parse_ids("--cpu", argument, &reader->selection.cpus));
        break;
    case 'c':
        reader->selection.comms = cli_parse_names("--comms", argument);
        break;
    case KEY_TIME:
        reader->times = argument;
        break;
    case KEY_RAW:
        session->raw_format = argument;
        break;
    case KEY_IMAGE:
        cli_check_option(parse_image(argument, session));
        break;
    case KEY_CPUID:
        cli_check_option(check_cpuid(argument));
        session->cpuid = argument;
        break;
    case KEY_FILTER:
        session->address_filter = argument;
        break;
    case KEY_OUTPUT_BASE:
        take_address("--output-base", argument, &dump->output.base, &dump->has_output_base);
        break;
    case KEY_OUTPUT_MASK:
        take_address("--output-mask", argument, &dump->output.mask_ptrs, &dump->has_output_mask);
        break;
    case KEY_OUTPUT_START:
        take_address("--output-start", argument, &dump->output.start, &dump->output.has_start);
        break;
    case KEY_SINGLE_RANGE:
        dump->output.single_range = true;
        break;
    case KEY_MEMORY_BASE:
        take_address("--memory-base", argument, &dump->memory_base, &dump->has_memory_base);
        break;
    case ARGP_KEY_ARG:
        argp_error(state, "\"%s\" is not an option; to name the input, use -i FILE", argument);
        break;
    case ARGP_KEY_END:
        cli_check_option(check_whole(reader));
        break;
    default:
        if (parse_search_option(key, argument, &session->search))
            return parse_coresight_option(key, argument, reader);
        reader->search_option = name_of(key);
    }
    return 0;
}

static error_t hand_out_inputs(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    memcpy(state->child_inputs, state->input, 2 * sizeof(void *));
    return 0;
}

/* Copies the options. Those of `topics` are still parsed, so that they can be refused by name. */
static void hide_topics(unsigned topics, struct argp_option *copy)
{
    int topic = 0;
    for (const struct argp_option *option = options; option->doc; option++) {
        topic = option->group ? option->group : topic;
        if (!((unsigned)topic & topics)) {
            *copy++ = *option;
        } else if (option->name) {
            *copy = *option;
            copy++->flags |= OPTION_HIDDEN;
        }
    }
    *copy = (struct argp_option){0};
}

void cli_reader_parse(struct cli_reader *reader, const struct argp *own, void *own_input, int argc,
                      char **argv)
{
    reader->options.input = "perf.data";
    reader->run.workers = AUX_MIN(aux_available_cpus(), AUX_MAX_WORKERS);
    const char *home = getenv("HOME");
    if (home) {
        aux_text_printf(&reader->cache_path, "%s/.debug", home);
        reader->options.search.buildid_dir = aux_text_string(&reader->cache_path);
    }
    struct argp_option listed[AUX_COUNT(options)];
    hide_topics(reader->unlisted, listed);
    const struct argp shared = {.options = listed, .parser = parse_option};
    /* The first to list a short option gets it, so a command can give -j a meaning of its own. */
    const struct argp_child children[] = {
        {.argp = own}, {.argp = &shared}, {.argp = &cli_help_argp}, {0}};
    const struct argp whole = {.parser = hand_out_inputs, .children = children};
    if (argp_parse(&whole, argc, argv, ARGP_NO_HELP, NULL, (void *[]){own_input, reader}))
        cli_check_option(aux_error_memory());
}
