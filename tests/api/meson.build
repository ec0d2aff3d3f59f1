# These see only the public headers and the shared library, as any other program would.
foreach name : ['session', 'bare']
  executable('api_' + name, name + '.c', 'print.c', 'scripted.c',
    dependencies: [public_dep, dependency('threads')])
endforeach
executable('api_sizes', 'sizes.c', dependencies: [public_dep, cmocka])

foreach name : ['branch_histogram', 'custom_decoder', 'edge_map']
  executable(name, '../../examples/@0@.c'.format(name), dependencies: public_dep)
endforeach
