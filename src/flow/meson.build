sources += files('block.c', 'flow.c', 'graph.c', 'node.c', 'x86.c', 'x86_newer.c')
