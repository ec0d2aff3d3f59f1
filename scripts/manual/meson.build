# A cross build asks the program for its help through the cross file's emulator.
emulator = meson.is_cross_build() ? [find_program('exe_wrapper')] : []
manual = custom_target('manual', output: ['man1', 'auxtrace', '_auxtrace'],
  command: [find_program('python3'), '-B', files('generate.py'), '@OUTDIR@', emulator, program],
  depend_files: files('bash.py', 'helptext.py', 'roff.py', 'zsh.py'))
