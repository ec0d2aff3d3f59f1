sources += files(
  'attr.c', 'buffer_index.c', 'build_id.c', 'decompress.c', 'directory.c', 'event_name.c',
  'feature.c', 'foreign.c', 'frame.c', 'header.c', 'ini.c', 'limits.c', 'order.c', 'origin.c',
  'parse.c', 'pass.c', 'pipe.c', 'record.c', 'recording.c', 'sample.c', 'spool.c', 'swap.c',
  'tracepoint.c', 'tracepoint_check.c', 'tracepoint_grammar.c', 'tracepoint_guard.c', 'warning.c',
  'write_bytes.c', 'write_header.c', 'write_stream.c', 'writer.c')
