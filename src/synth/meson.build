sources += files('itrace.c', 'sampler.c')
sources += files('stack.c', 'stack_code.c', 'stack_frames.c', 'stack_jump.c', 'stack_shelf.c',
  'stack_site.c')
