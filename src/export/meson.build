sources += files(
  'branch_stack.c', 'call_chain.c', 'instruction.c', 'layout.c', 'place.c', 'sample_line.c',
  'synth_text.c', 'dump.c', 'fields.c', 'flags.c', 'info.c', 'line.c', 'location.c', 'record_line.c', 'script.c', 'stats_json.c',
  'inject.c', 'repipe.c', 'stats_text.c', 'words.c')
sources += files('export.c')
