sources += files('journal.c', 'launch.c')
