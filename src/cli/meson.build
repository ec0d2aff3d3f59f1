cli_sources = files(
  'dump.c', 'info.c', 'inject.c', 'main.c', 'pack.c', 'reader.c', 'reader_options.c', 'script.c', 'stats.c', 'terminal.c')
cli_sources += files('help.c', 'signals.c', 'unmatched.c')
cli_sources += files('record.c', 'record_check.c', 'record_options.c', 'record_report.c')
cli_sources += files('amount.c', 'export.c')
cli_sources += files('report.c')
cli_sources += files('annotate.c')
cli_sources += files('calls.c', 'last.c')
cli_sources += files('merge.c', 'shard.c', 'shard_options.c')
