sources += files('frontier.c', 'join.c', 'overlap.c', 'queue.c', 'span.c', 'stamp.c', 'stream.c')
