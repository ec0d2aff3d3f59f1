sources += files('binary.c', 'debug_file.c', 'demangle.c', 'elf.c', 'locate.c', 'plt.c', 'symbols.c')
dependencies += dependency('zlib') # For the CRC in .gnu_debuglink.
dependencies += dependency('libdw')
sources += files('catalog.c', 'machine.c', 'context.c', 'lines.c', 'patch.c', 'sideband.c', 'space.c')
sources += files('unwind.c')
