sources += files(
  'config.c', 'count.c', 'elements.c', 'fast.c', 'follow.c', 'listing.c', 'packet.c', 'q.c',
  'speculation.c', 'sync.c', 'walk.c', 'walker.c')
