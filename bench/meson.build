executable('libipt_count', 'libipt_count.c', dependencies: [auxtrace_dep, cc.find_library('ipt')])
