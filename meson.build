project('auxtrace', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DAUX_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wconversion', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
  language: 'c')

plugin_dependencies = [dependency('threads'), dependency('libelf'), cc.find_library('Zydis')]
# Folders add to these. One that the library links with belongs in scripts/auxtrace.pc.in too.
dependencies = plugin_dependencies + [
  dependency('inih'),
  dependency('jansson'),
  dependency('libtraceevent', include_type: 'system'),
  dependency('libzstd'),
  cc.find_library('iberty'),
]

# One row for each layer: a folder includes only from the rows above it.
sources = []
generated = []
foreach folder : [
  'base',
  'data', 'sink',
  'machine',
  'flow',
  'queue',
  'decode/bts', 'decode/etm', 'decode/pt', 'decode/spe', 'encode',
  'emulator', 'session',
  'synth', 'record', 'plugin',
  'analyse',
  'export', 'export/page', 'export/schema', 'shard',
  'api', 'cli',
]
  subdir('src' / folder)
endforeach

# The linters need these too.
alias_target('generated', generated)

includes = include_directories('src', 'include')
# With hidden symbols, position-independent code calls and inlines as a program's own does.
library = static_library('auxtrace', sources, pic: true, gnu_symbol_visibility: 'hidden',
  c_args: get_option('fuzz') ? '-fsanitize=fuzzer-no-link' : [],
  include_directories: includes, dependencies: dependencies)
auxtrace_dep = declare_dependency(
  link_with: library, include_directories: includes, dependencies: dependencies)

shared = shared_library('auxtrace', link_whole: library, dependencies: dependencies,
  version: meson.project_version(), soversion: '0', link_depends: version_script,
  link_args: '-Wl,--version-script=' + meson.project_source_root() / version_script)
public_dep = declare_dependency(link_with: shared, include_directories: 'include')

program = executable('auxtrace', cli_sources, dependencies: auxtrace_dep)

plugin = shared_module('auxtrace-qemu', plugin_sources,
  name_prefix: '', gnu_symbol_visibility: 'hidden', override_options: ['b_sanitize=none'],
  include_directories: includes, dependencies: plugin_dependencies)

subdir('scripts/manual')
# What `make` builds and `make install` installs.
alias_target('product', program, shared, plugin, manual)

if get_option('tests')
  subdir('tests')
endif
if get_option('bench')
  subdir('bench')
endif
