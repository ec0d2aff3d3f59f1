sources += files('bts.c', 'walk.c')
