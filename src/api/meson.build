sources += files(
  'bare.c', 'base.c', 'contents.c', 'custom.c', 'live.c', 'ordered.c', 'packets.c', 'results.c',
  'sized.c', 'trace.c', 'unordered.c', 'walk.c')
version_script = 'src/api/libauxtrace.map'
