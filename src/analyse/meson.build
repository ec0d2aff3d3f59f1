sources += files('gaps.c', 'stats.c')
sources += files('edge_counter.c', 'edges.c')
sources += files('call_follower.c', 'call_stream.c')
sources += files('arrivals.c', 'coverage.c')
sources += files('profile.c', 'profiler.c', 'report.c', 'shortening.c')
sources += files('chart.c', 'chart_fold.c', 'flame.c')
sources += files('annotation.c')
sources += files(
  'call_target.c', 'calls.c', 'explanation.c', 'junctions.c', 'last.c', 'latency.c', 'ledger.c',
  'locus.c', 'partings.c', 'path.c', 'revisit.c', 'sites.c', 'wake.c')
