sources += files(
  'backlog.c', 'engine.c', 'formats.c', 'merge.c', 'page.c', 'raw.c', 'selection.c', 'sequencer.c',
  'session.c')
