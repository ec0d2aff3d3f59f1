sources += files(
  'arena.c', 'draft.c', 'error.c', 'file.c', 'nearest.c', 'number.c', 'pool.c', 'radix.c',
  'store.c', 'table.c', 'text.c', 'vec.c', 'watch.c')
