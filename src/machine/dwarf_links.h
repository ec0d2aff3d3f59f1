/*
 * The other files that DWARF names. libdw opens those itself, and would wait on a FIFO for ever, so
 * each is looked at first.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* False if the file that it shares with others, by .gnu_debugaltlink, is no file or another build.
 */
bool aux_dwarf_is_safe(Dwarf *dwarf);
/* Finds the other half of `unit`, if that is in a .dwo file. */
bool aux_dwarf_split_unit(Dwarf_Die *unit, Dwarf_Die *split);
