sources += files('block.c', 'event.c', 'flow.c', 'graph.c', 'node.c', 'x86.c', 'x86_newer.c')
