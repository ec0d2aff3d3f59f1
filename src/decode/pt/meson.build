sources += files(
  'clock.c', 'config.c', 'count.c', 'errata.c', 'filter.c', 'listing.c', 'packet.c', 'psb.c',
  'pt.c', 'scan.c', 'seek.c', 'timing.c', 'walk.c')
