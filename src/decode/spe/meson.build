sources += files('config.c', 'listing.c', 'packet.c', 'record.c', 'source.c', 'spe.c', 'walk.c')
