sources += files(
  'address_filter.c', 'archive.c', 'command.c', 'drain.c', 'event.c', 'event_syntax.c',
  'existing.c', 'hardware.c', 'kcore.c', 'kernel.c', 'lookup.c', 'plan.c', 'plugin_path.c', 'pmu.c',
  'preamble.c', 'recorder.c', 'request.c', 'ring.c', 'software.c', 'software_cpu.c',
  'software_etm.c', 'software_etr.c', 'software_event.c', 'software_jit.c', 'software_merge.c',
  'software_pt.c', 'software_replay.c', 'software_rings.c', 'software_schedule.c',
  'software_setup.c', 'software_stopwatch.c', 'survey.c', 'system.c', 'tracer_arm.c',
  'tracer_intel.c', 'trigger.c')

plugin_folder = get_option('libdir') / 'auxtrace'
up_to_prefix = '.'
foreach _ : get_option('bindir').split('/')
  up_to_prefix = up_to_prefix / '..'
endforeach
installed = configuration_data()
installed.set_quoted('AUX_PLUGIN_FOLDER', get_option('prefix') / plugin_folder)
installed.set_quoted('AUX_PLUGIN_FOLDER_FROM_PROGRAM', up_to_prefix / plugin_folder)
configure_file(output: 'installed.h', configuration: installed)
