sources += files(
  'branches.c', 'clock.c', 'config.c', 'count.c', 'errata.c', 'fast.c', 'filter.c', 'follow.c', 'fup.c', 'hop.c',
  'listing.c', 'notes.c', 'packet.c', 'psb.c', 'pt.c', 'scan.c', 'seek.c', 'timing.c', 'walk.c',
  'walker.c')
