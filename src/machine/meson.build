sources += files('binary.c', 'debug_file.c', 'demangle.c', 'elf.c', 'locate.c', 'plt.c', 'symbols.c')
dependencies += dependency('zlib') # For the CRC in .gnu_debuglink.
dependencies += dependency('libdw')
sources += files(
  'catalog.c', 'contents.c', 'context.c', 'debuginfod.c', 'jit.c', 'jitdump.c', 'kcore.c',
  'kernel.c', 'kernel_code.c', 'kernel_files.c', 'lines.c', 'machine.c', 'maps_kernel.c',
  'maps_user.c', 'module.c', 'pack.c', 'patch.c', 'sideband.c', 'space.c', 'symbol_text.c',
  'system.c')
sources += files('plt_arm.c', 'unwind.c')
sources += files('functions.c', 'inlines.c')
sources += files('scope.c')
sources += files('die.c', 'outline.c')
