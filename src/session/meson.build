sources += files(
  'backlog.c', 'engine.c', 'formats.c', 'merge.c', 'page.c', 'selection.c', 'sequencer.c',
  'session.c')
