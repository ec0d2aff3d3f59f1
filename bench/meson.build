executable('libipt_count', 'libipt_count.c', dependencies: [auxtrace_dep, cc.find_library('ipt')])
executable('opencsd_count', 'opencsd_count.c',
  dependencies: [auxtrace_dep, dependency('inih'), cc.find_library('opencsd_c_api')])
# It is timed only as a cross-built program. Building it here gives it the compiler's checks.
executable('ledger', 'ledger.c', dependencies: cc.find_library('m'))
