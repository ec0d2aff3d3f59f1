sources += files('binary.c', 'debug_file.c', 'demangle.c', 'elf.c', 'locate.c', 'plt.c', 'symbols.c')
dependencies += dependency('zlib') # For the CRC in .gnu_debuglink.
sources += files('catalog.c', 'machine.c', 'sideband.c', 'space.c')
