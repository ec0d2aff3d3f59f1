cli_sources = files(
  'dump.c', 'info.c', 'main.c', 'pack.c', 'reader.c', 'reader_options.c', 'script.c', 'stats.c', 'terminal.c')
