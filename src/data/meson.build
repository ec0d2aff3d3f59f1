sources += files('build_id.c')
