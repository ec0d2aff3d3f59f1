sources += files(
  'dump.c', 'fields.c', 'flags.c', 'info.c', 'line.c', 'location.c', 'record_line.c', 'script.c', 'stats_json.c',
  'stats_text.c', 'words.c')
