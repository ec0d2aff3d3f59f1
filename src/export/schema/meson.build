protoc = find_program('protoc-c')
dependencies += dependency('libprotobuf-c')
foreach name : ['perfetto', 'pprof']
  schema = custom_target(name + '-schema', input: name + '.proto',
    output: [name + '.pb-c.c', name + '.pb-c.h'],
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])
  sources += schema
  generated += schema
endforeach
