sources += files('gaps.c', 'stats.c')
sources += files('edge_counter.c', 'edges.c')
sources += files('call_follower.c', 'call_stream.c')
sources += files('arrivals.c', 'coverage.c')
