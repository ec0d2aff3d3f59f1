sources += files('etm.c', 'formatter.c', 'pt.c')
