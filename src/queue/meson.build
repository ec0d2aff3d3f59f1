sources += files('frontier.c', 'join.c', 'overlap.c', 'queue.c', 'span.c', 'stream.c')
