sources += files(
  'bare.c', 'board.c', 'census.c', 'chunks.c', 'config.c', 'coresight.c', 'count.c', 'demux.c',
  'elements.c', 'fast.c', 'fit.c', 'follow.c', 'frame.c', 'listing.c', 'metadata.c', 'packet.c',
  'parcel.c', 'port.c', 'q.c', 'route.c', 'separate.c', 'source.c', 'speculation.c', 'split.c',
  'sync.c', 'walk.c', 'walker.c')
subdir('opencsd')
