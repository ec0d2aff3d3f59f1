/*
 * The files beside a recording. The fields: the recording, a jitdump, a perf-PID.map, and a
 * kernel's kallsyms, modules and kcore.
 */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct aux_bytes input = {data, size};
    struct aux_session_options options = {.input = fuzz_file("perf.data", fuzz_field(&input)),
                                          .search.symfs = "."};
    fuzz_file("jit-7.dump", fuzz_field(&input));
    fuzz_file("perf-7.map", fuzz_field(&input));
    options.search.kernel.kallsyms = fuzz_file("kallsyms", fuzz_field(&input));
    options.search.kernel.modules = fuzz_file("modules", fuzz_field(&input));
    fuzz_file("kcore", input);
    fuzz_script(&options, "i1ibeg4", "comm,tid,ip,addr,sym,symoff,dso");
    return 0;
}
