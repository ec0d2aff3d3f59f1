fuzz_targets = [
  'etm', 'event', 'itrace', 'jitdump', 'pack', 'perf_data', 'pt', 'shard', 'sink', 'spe']

# Without libFuzzer they are not built, but the linter needs to know how they would be.
fuzzing = static_library('fuzzing', 'fuzz.c', dependencies: auxtrace_dep,
  build_by_default: get_option('fuzz'))
foreach name : fuzz_targets
  executable(name, name + '.c', link_with: fuzzing, dependencies: auxtrace_dep,
    link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [], build_by_default: get_option('fuzz'))
endforeach
