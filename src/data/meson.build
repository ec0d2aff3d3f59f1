sources += files(
  'attr.c', 'buffer_index.c', 'build_id.c', 'decompress.c', 'event_name.c', 'origin.c', 'tracepoint.c',
  'feature.c', 'foreign.c', 'frame.c',
  'header.c', 'order.c', 'parse.c', 'read.c', 'record.c', 'recording.c', 'sample.c', 'warning.c',
  'write_bytes.c', 'write_header.c', 'write_stream.c', 'writer.c')
