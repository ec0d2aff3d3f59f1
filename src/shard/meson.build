sources += files('compute.c', 'fingerprint.c', 'merge.c', 'read.c', 'slice.c', 'sum.c', 'write.c')
