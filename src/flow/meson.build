sources += files(
  'a32.c', 'a64.c', 'arm.c', 'binary_isa.c', 'block.c', 'edge_map.c', 'event.c', 'flow.c',
  'graph.c', 'node.c', 'spot.c', 't32.c', 'tally.c', 'x86.c', 'x86_common.c', 'x86_newer.c')
