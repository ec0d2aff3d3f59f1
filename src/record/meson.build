sources += files(
  'address_filter.c', 'archive.c', 'command.c', 'drain.c', 'event.c', 'event_syntax.c',
  'existing.c', 'hardware.c', 'kcore.c', 'kernel.c', 'lookup.c', 'plan.c', 'plugin_path.c', 'pmu.c',
  'preamble.c', 'recorder.c', 'request.c', 'ring.c', 'software.c', 'software_cpu.c',
  'software_etm.c', 'software_etr.c', 'software_event.c', 'software_jit.c', 'software_merge.c',
  'software_pt.c', 'software_replay.c', 'software_rings.c', 'software_schedule.c',
  'software_setup.c', 'software_stopwatch.c', 'survey.c', 'system.c', 'tracepoint.c',
  'tracer_arm.c', 'tracer_intel.c', 'trigger.c')
