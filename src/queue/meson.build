sources += files(
  'convoy.c', 'frontier.c', 'holes.c', 'join.c', 'overlap.c', 'queue.c', 'span.c', 'stamp.c',
  'stream.c')
