sources += files('gaps.c', 'stats.c')
sources += files('edge_counter.c', 'edges.c')
