sources += files('roster.c')
sources += files(
  'backlog.c', 'engine.c', 'formats.c', 'gap_selection.c', 'merge.c', 'packing.c', 'page.c', 'pipeline.c', 'records.c', 'run.c', 'raw.c', 'selection.c', 'sequencer.c',
  'session.c')
sources += files('portion.c')
sources += files('folder.c', 'snapshot.c')
