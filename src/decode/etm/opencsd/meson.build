# Only its headers: the library is loaded when a source needs it.
if cc.has_header('opencsd/c_api/opencsd_c_api.h', required: get_option('opencsd'))
  sources += files('course.c', 'create.c', 'listing.c', 'tree.c', 'walk.c')
else
  sources += files('absent.c')
endif
