sources += files('arena.c', 'error.c', 'file.c', 'draft.c', 'nearest.c', 'pool.c', 'table.c', 'text.c', 'vec.c')
sources += files('number.c', 'store.c')
sources += files('radix.c')
