#include "machine/dwarf_links.h"

#include "machine/die.h"
#include "machine/path.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A file in memory has no folder, so libdw follows only absolute paths. */
static bool is_harmless(const char *path)
{
    return *path != '/' || access(path, F_OK) != 0 || aux_is_stored_file(path);
}

static bool has_link(Dwarf *dwarf)
{
    const char *path;
    const void *id;
    return dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &id) > 0;
}

bool aux_dwarf_is_safe(Dwarf *dwarf)
{
    const char *path;
    const void *wanted, *id;
    const ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &wanted);
    if (size <= 0)
        return true;
    if (!is_harmless(path))
        return false;
    Dwarf *shared = dwarf_getalt(dwarf);
    return !shared ||
           (!has_link(shared) && dwelf_elf_gnu_build_id(dwarf_getelf(shared), &id) == size &&
            memcmp(id, wanted, (size_t)size) == 0);
}

bool aux_dwarf_split_unit(Dwarf_Die *unit, Dwarf_Die *split)
{
    const char *folder = aux_die_string(unit, DW_AT_comp_dir);
    const char *name = aux_die_string(
        unit, dwarf_hasattr(unit, DW_AT_dwo_name) ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    char path[PATH_MAX];
    if (!name || (*name != '/' && !folder) ||
        snprintf(path, sizeof path, "%s/%s", *name == '/' ? "" : folder, name) >= PATH_MAX ||
        !aux_is_stored_file(path))
        return false;
    uint8_t type;
    return dwarf_cu_info(unit->cu, NULL, &type, NULL, split, NULL, NULL, NULL) == 0 &&
           type == DW_UT_skeleton && split->addr && !has_link(dwarf_cu_getdwarf(split->cu));
}
