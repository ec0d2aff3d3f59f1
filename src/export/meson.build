sources += files(
  'branch_stack.c', 'call_chain.c', 'instruction.c', 'layout.c', 'place.c', 'sample_line.c',
  'synth_text.c', 'data_source.c', 'dump.c', 'fields.c', 'flags.c', 'info.c', 'line.c', 'location.c', 'record_line.c', 'script.c', 'stats_json.c',
  'inject.c', 'repipe.c', 'stats_text.c', 'words.c')
sources += files('export.c')
sources += files('arm_text.c')
# Only its header: the library is loaded when an Arm instruction is first printed.
dependencies += dependency('capstone', include_type: 'system').partial_dependency(
  compile_args: true, includes: true)
sources += files('json.c', 'source_text.c')
sources += files('autofdo.c', 'bolt.c', 'lcov.c', 'subject.c')
sources += files('folded.c', 'pprof.c', 'report_json.c', 'report_text.c')
sources += files('budget.c', 'chart_words.c', 'html.c', 'html_data.c', 'perfetto.c')
sources += files('annotation_text.c')
sources += files(
  'calls_json.c', 'calls_text.c', 'explanation_text.c', 'last_json.c', 'last_text.c', 'locus_words.c')
