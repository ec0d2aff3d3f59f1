sources += files('itrace.c', 'sampler.c')
