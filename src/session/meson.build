sources += files(
  'backlog.c', 'check.c', 'engine.c', 'folder.c', 'formats.c', 'gap_selection.c', 'merge.c',
  'packing.c', 'page.c', 'pipeline.c', 'portion.c', 'raw.c', 'records.c', 'roster.c', 'run.c',
  'selection.c', 'selection_syntax.c', 'sequencer.c', 'session.c', 'snapshot.c')
