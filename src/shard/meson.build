sources += files(
  'compute.c', 'fingerprint.c', 'merge.c', 'pile.c', 'read.c', 'slice.c', 'sum.c', 'write.c')
