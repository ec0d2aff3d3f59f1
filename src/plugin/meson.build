# qemu loads the plugin, so it can use no sanitizer, and so none of the library's objects.
plugin_sources = files(
  'aarch64.c', 'calls.c', 'code.c', 'follow.c', 'handlers.c', 'host_signals.c', 'install.c',
  'log.c', 'memory.c', 'process.c', 'translate.c', 'x86_64.c', 'x86_64_frame.c',
  '../base/arena.c', '../base/error.c', '../base/file.c', '../base/table.c', '../base/text.c',
  '../base/vec.c', '../data/build_id.c', '../emulator/journal.c', '../emulator/launch.c',
  '../flow/a64.c', '../flow/x86.c', '../flow/x86_common.c', '../flow/x86_newer.c',
  '../machine/elf.c')
