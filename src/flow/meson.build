sources += files('a32.c', 'a64.c', 'arm.c', 'binary_isa.c', 'block.c', 'event.c', 'flow.c', 'graph.c', 'node.c',
  't32.c', 'x86.c', 'x86_common.c', 'x86_newer.c')
sources += files('edge_map.c', 'spot.c', 'tally.c')
