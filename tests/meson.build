cmocka = dependency('cmocka')

unit_tests = [
  'binary',
  'block',
  'cursor',
  'encode',
  'frame',
  'merge',
  'radix',
  'latency',
  'recorder',
  'recording',
  'sample',
  'scan',
  'sink',
  'sink_dump',
  'stack',
  'space',
  'spool',
  'store',
  'table',
  'text',
  'unwind',
  'vec',
  'x86_common',
]

foreach name : unit_tests
  executable('test_' + name, 'unit/test_@0@.c'.format(name), dependencies: [auxtrace_dep, cmocka])
endforeach

executable('arm_branches', 'oracles/arm_branches.c', dependencies: auxtrace_dep)
executable('libipt_flow', 'oracles/libipt_flow.c', dependencies: cc.find_library('ipt'))

subdir('api')
subdir('fuzz')
