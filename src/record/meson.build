sources += files('command.c', 'event_syntax.c', 'ring.c')
sources += files(
  'software.c', 'software_cpu.c', 'software_event.c', 'software_jit.c', 'software_merge.c',
  'software_replay.c', 'software_schedule.c', 'software_setup.c', 'software_stopwatch.c')
