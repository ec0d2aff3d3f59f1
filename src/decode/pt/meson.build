sources += files(
  'branches.c', 'clock.c', 'config.c', 'count.c', 'errata.c', 'fast.c', 'filter.c', 'follow.c',
  'fup.c', 'headers.c', 'hop.c', 'lane.c', 'leg.c', 'listing.c', 'moments.c', 'notes.c', 'packet.c',
  'psb.c', 'pt.c', 'scan.c', 'seek.c', 'skim.c', 'timing.c', 'walk.c', 'walker.c')
