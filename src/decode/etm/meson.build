sources += files(
  'config.c', 'count.c', 'elements.c', 'fast.c', 'fit.c', 'follow.c', 'listing.c', 'packet.c',
  'q.c', 'speculation.c', 'sync.c', 'walk.c', 'walker.c')
sources += files(
  'bare.c', 'board.c', 'census.c', 'chunks.c', 'coresight.c', 'demux.c', 'frame.c', 'metadata.c',
  'parcel.c', 'port.c', 'route.c', 'separate.c', 'source.c', 'split.c')
subdir('opencsd')
