shared_fuzzing = static_library('fuzzing', 'fuzz.c', dependencies: auxtrace_dep)

foreach name : ['etm', 'event', 'itrace', 'jitdump', 'pack', 'perf_data', 'pt', 'shard', 'sink', 'spe']
  if import('fs').exists(name + '.c')
    executable(name, name + '.c', link_with: shared_fuzzing, dependencies: auxtrace_dep,
      link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
      build_by_default: get_option('fuzz'))
  endif
endforeach
