cmocka = dependency('cmocka')

unit_tests = [
  'binary',
]

foreach name : unit_tests
  executable('test_' + name, 'unit/test_@0@.c'.format(name), dependencies: [auxtrace_dep, cmocka])
endforeach
