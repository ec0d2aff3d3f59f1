sources += files('overlap.c', 'queue.c', 'span.c', 'stream.c')
