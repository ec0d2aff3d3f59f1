sources += files('itrace.c', 'sampler.c')
sources += files('stack.c')
