/* A bare Intel PT trace. The fields: --itrace's letters, --cpuid, --filter, code, and packets. */
#include "fuzz.h"

#include <stdlib.h>

enum {
    CODE_ADDRESS = 0x401000
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct aux_bytes input = {data, size};
    char *itrace = fuzz_string(&input);
    char *cpuid = fuzz_string(&input);
    char *filter = fuzz_string(&input);
    struct aux_image image = {fuzz_file("code", fuzz_field(&input)), CODE_ADDRESS};
    const struct aux_session_options options = {.input = fuzz_file("trace", input),
                                                .raw_format = "pt",
                                                .images = {.items = &image, .count = 1},
                                                .cpuid = *cpuid ? cpuid : NULL,
                                                .address_filter = *filter ? filter : NULL};
    fuzz_count_both_ways(&options);
    if (*itrace)
        fuzz_script(&options, itrace, "+flags,+ipc,+synth");
    else
        fuzz_dump(&options);
    free(filter);
    free(cpuid);
    free(itrace);
    return 0;
}
