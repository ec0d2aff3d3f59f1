sources += files('command.c', 'event_syntax.c', 'ring.c')
