# The writing side stands alone, so that the qemu plugin can link it.
sink_writer_sources = files('etr.c', 'shared.c', 'sink.c', 'topa.c')
sources += sink_writer_sources + files('chain.c', 'etr_dump.c', 'memory.c', 'pt_dump.c')
