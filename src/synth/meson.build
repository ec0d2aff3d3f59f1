sources += files(
  'attrs.c', 'breaks.c', 'history.c', 'itrace.c', 'operation.c', 'pebs.c', 'sample.c', 'sampler.c', 'split.c',
  'stream.c', 'tracker.c')
sources += files('stack.c', 'stack_arm.c', 'stack_code.c', 'stack_frames.c', 'stack_jump.c', 'stack_shelf.c',
  'stack_site.c')
