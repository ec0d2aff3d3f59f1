#include "cli/search_options.h"

#include "cli/values.h"

enum {
    KEY_SYMFS = CLI_FIRST_KEY,
    KEY_BUILDID_DIR,
    KEY_KALLSYMS,
    KEY_GUESTMOUNT,
    KEY_GUESTVMLINUX,
    KEY_GUESTKALLSYMS,
    KEY_GUESTMODULES,
    KEY_GUEST_CODE,
};

static const struct argp_option binary_options[] = {
    {"symfs", KEY_SYMFS, "DIR", 0, "Look for binaries under DIR", 0},
    {"buildid-dir", KEY_BUILDID_DIR, "DIR", 0, "perf's build-id cache, if it is not ~/.debug", 0},
    {0},
};

static const struct argp_option kernel_options[] = {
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
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct aux_search_path *search = state->input;
    switch (key) {
    case KEY_SYMFS:
        search->symfs = cli_parse_folder("--symfs", argument);
        return 0;
    case KEY_BUILDID_DIR:
        search->buildid_dir = cli_parse_folder("--buildid-dir", argument);
        return 0;
    case 'k':
        search->kernel.vmlinux = cli_parse_file("--vmlinux", argument);
        return 0;
    case KEY_KALLSYMS:
        search->kernel.kallsyms = cli_parse_file("--kallsyms", argument);
        return 0;
    case KEY_GUESTMOUNT:
        search->guestmount = cli_parse_folder("--guestmount", argument);
        return 0;
    case KEY_GUESTVMLINUX:
        search->guest_kernel.vmlinux = cli_parse_file("--guestvmlinux", argument);
        return 0;
    case KEY_GUESTKALLSYMS:
        search->guest_kernel.kallsyms = cli_parse_file("--guestkallsyms", argument);
        return 0;
    case KEY_GUESTMODULES:
        search->guest_kernel.modules = cli_parse_file("--guestmodules", argument);
        return 0;
    case KEY_GUEST_CODE:
        search->guest_code = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp cli_binaries_argp = {.options = binary_options, .parser = parse_option};
const struct argp cli_kernels_argp = {.options = kernel_options, .parser = parse_option};

const char *cli_search_option(const struct aux_search_path *search)
{
    const struct {
        const char *name;
        bool given;
    } options[] = {
        {"--symfs", search->symfs},
        {"--buildid-dir", search->buildid_dir},
        {"--vmlinux", search->kernel.vmlinux},
        {"--kallsyms", search->kernel.kallsyms},
        {"--guestmount", search->guestmount},
        {"--guestvmlinux", search->guest_kernel.vmlinux},
        {"--guestkallsyms", search->guest_kernel.kallsyms},
        {"--guestmodules", search->guest_kernel.modules},
        {"--guest-code", search->guest_code},
    };
    for (size_t i = 0; i < AUX_COUNT(options); i++)
        if (options[i].given)
            return options[i].name;
    return NULL;
}
