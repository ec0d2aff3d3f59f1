sources += files('pt.c')
