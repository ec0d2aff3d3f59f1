sources += files('gaps.c', 'stats.c')
