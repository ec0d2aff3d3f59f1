sources += files('arena.c', 'error.c', 'file.c', 'draft.c', 'pool.c', 'table.c', 'text.c', 'vec.c')
