executable('libipt_count', 'libipt_count.c', dependencies: [auxtrace_dep, cc.find_library('ipt')])
executable('opencsd_count', 'opencsd_count.c',
  dependencies: [auxtrace_dep, dependency('inih'), cc.find_library('opencsd_c_api')])
# It is timed only as the benchmark builds it. Building it here gives it the compiler's checks.
executable('ledger', 'ledger.c', dependencies: [cc.find_library('m'), dependency('threads')])
executable('serial_share', 'serial_share.c',
  objects: program.extract_all_objects(recursive: false), dependencies: auxtrace_dep,
  link_args: '-Wl,--wrap=' + ',--wrap='.join([
    'aux_session_run', 'aux_text_flush', 'aux_pool_run',
    'pthread_mutex_lock', 'pthread_mutex_unlock']))
