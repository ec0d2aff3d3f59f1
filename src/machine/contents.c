#include "machine/contents.h"

#include "machine/kernel.h"
#include "machine/system.h"

static bool needs_kernel(const struct aux_machine *machine, int32_t owner)
{
    return owner != AUX_HOST || aux_machine_records_kernel(machine);
}

bool aux_machine_needs(const struct aux_machine *machine, const struct aux_binary *binary)
{
    const struct aux_wanted_file *wanted = aux_binary_wanted(binary);
    return !aux_kind_is_kernel(wanted->kind) || needs_kernel(machine, wanted->owner);
}

static bool list_kernel(const struct aux_machine *machine, const struct aux_system *system,
                        struct aux_members *members)
{
    if (!system->kernel_mapped || !needs_kernel(machine, system->owner))
        return true;
    const struct aux_kernel_files *files = aux_kernel_files(system->kernel);
    return files && aux_kernel_files_list(files, aux_kernel_facts(system->kernel), members);
}

struct aux_error *aux_machine_list_files(const struct aux_machine *machine,
                                         struct aux_members *members)
{
    /* These come first, since finding a part of a kernel is what reads it from the kcore. */
    AUX_EACH (binary, &machine->catalog.binaries)
        AUX_TRY_ALLOC(!aux_machine_needs(machine, *binary) ||
                      aux_binary_list_files(*binary, members));
    AUX_TRY_ALLOC(list_kernel(machine, &machine->host, members));
    AUX_EACH (guest, &machine->guests)
        AUX_TRY_ALLOC(list_kernel(machine, *guest, members));
    const struct aux_member guest_code = {AUX_MEMBER_GUEST_CODE, AUX_HOST, .path = ""};
    AUX_TRY_ALLOC(!machine->guest_code || AUX_PUSH(members, guest_code));
    return NULL;
}
