#include "machine/system.h"

#include "machine/kernel.h"
#include "machine/path.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The path, if there is such a file. `failed` is set when memory runs out. */
static AUX_PRINTF(3, 4) const
    char *existing(struct aux_machine *machine, bool *failed, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX || access(path, F_OK))
        return NULL;
    const char *kept = aux_arena_strdup(&machine->arena, path);
    *failed |= !kept;
    return kept;
}

/* What a recording's folder holds may be a link to a file in /proc that never ends. */
static const char *saved(const char *path)
{
    return path && aux_is_stored_file(path) ? path : NULL;
}

static bool create_kernel(struct aux_machine *machine, struct aux_system *system)
{
    const struct aux_kernel_facts facts = {
        .owner = system->owner, .search = system->search, .shortage = &machine->catalog.shortage};
    system->kernel = aux_kernel_create(&facts);
    return system->kernel;
}

static bool find_guest_files(struct aux_machine *machine, struct aux_system *guest)
{
    struct aux_search_path *search = &guest->search;
    const char *directory = machine->recording->directory;
    bool failed = false;
    *search = machine->host.search;
    search->foreign = true;
    search->symfs = NULL;
    search->kernel = search->guest_kernel;
    if (guest->owner && search->guestmount)
        search->symfs = existing(machine, &failed, "%s/%d", search->guestmount, guest->owner);
    if (search->symfs)
        search->kernel = (struct aux_kernel_paths){
            .kallsyms = existing(machine, &failed, "%s/proc/kallsyms", search->symfs),
            .modules = existing(machine, &failed, "%s/proc/modules", search->symfs),
        };
    /* `perf inject --guest-data` copies the guest's kcore_dir under this name. */
    const char *kallsyms = directory ? saved(existing(machine, &failed, "%s/kcore_dir__%d/kallsyms",
                                                      directory, guest->owner))
                                     : NULL;
    if (kallsyms)
        search->kernel.kallsyms = kallsyms;
    return !failed;
}

struct aux_system *aux_systems_guest(struct aux_machine *machine, int32_t pid)
{
    struct aux_system *guest = aux_machine_guest(machine, pid);
    if (guest)
        return guest;
    if (!aux_quota_take(&machine->catalog.quotas, AUX_QUOTA_GUESTS, 1))
        return NULL;
    guest = aux_arena_alloc(&machine->arena, sizeof *guest);
    if (!guest || !AUX_PUSH(&machine->guests, guest) ||
        !aux_table_put(&machine->guest_of_pid, (uint32_t)pid, guest))
        return NULL;
    guest->owner = pid;
    return find_guest_files(machine, guest) && create_kernel(machine, guest) ? guest : NULL;
}

static bool add_mounted_guests(struct aux_machine *machine, const char *guestmount)
{
    DIR *folder = opendir(guestmount);
    if (!folder)
        return errno != ENOMEM;
    bool added = true;
    for (const struct dirent *entry; added && (entry = readdir(folder));) {
        char *end;
        const long pid = strtol(entry->d_name, &end, 10);
        added = *end || pid <= 0 || pid > INT32_MAX || aux_systems_guest(machine, (int32_t)pid);
    }
    closedir(folder);
    return added;
}

static bool add_guests(struct aux_machine *machine)
{
    const struct aux_search_path *search = &machine->host.search;
    if (search->pack)
        AUX_EACH (member, &search->pack->members) {
            machine->guest_code |= member->role == AUX_MEMBER_GUEST_CODE;
            if (member->owner >= 0 && !aux_systems_guest(machine, member->owner))
                return false;
        }
    const struct aux_kernel_paths *named = &search->guest_kernel;
    if ((named->kallsyms || named->vmlinux || named->modules) && !aux_systems_guest(machine, 0))
        return false;
    return !search->guestmount || add_mounted_guests(machine, search->guestmount);
}

bool aux_systems_start(struct aux_machine *machine, const struct aux_recording *recording)
{
    machine->recording = recording;
    machine->guest_code = machine->catalog.search.guest_code;
    struct aux_system *host = &machine->host;
    host->owner = AUX_HOST;
    host->search = machine->catalog.search;
    host->search.foreign = host->search.pack;

    bool failed = false;
    const char *name = recording->directory ? recording->directory : recording->name;
    const char *slash = strrchr(name, '/');
    host->search.input_folder =
        existing(machine, &failed, "%.*s.", slash ? (int)(slash - name) + 1 : 0, name);
    if (recording->directory && !host->search.kernel.kallsyms)
        host->search.kernel.kallsyms =
            saved(existing(machine, &failed, "%s/kcore_dir/kallsyms", recording->directory));
    return !failed && create_kernel(machine, host) && add_guests(machine);
}

void aux_system_deinit(struct aux_system *system)
{
    aux_table_deinit(&system->timeline_of_cpu);
    aux_table_deinit(&system->timeline_of_tid);
    aux_table_deinit(&system->space_of_pid);
    aux_table_deinit(&system->space_of_cpu);
    aux_table_deinit(&system->vcpu_of_tid);
    aux_space_deinit(&system->shared);
    aux_kernel_destroy(system->kernel);
}

bool aux_machine_records_kernel(const struct aux_machine *machine)
{
    AUX_EACH (event, &machine->recording->attrs) {
        const struct perf_event_attr *attr = &(*event)->attr;
        const bool dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
        if (!dummy && !attr->exclude_kernel)
            return true;
    }
    return false;
}

bool aux_machine_ran_this_kernel(const struct aux_machine *machine)
{
    const struct aux_features *stated = &machine->recording->features;
    struct utsname ours;
    return stated->os_release && stated->arch && !uname(&ours) &&
           strcmp(stated->os_release, ours.release) == 0 && strcmp(stated->arch, ours.machine) == 0;
}

struct aux_wanted_file aux_system_wants(const struct aux_system *system, enum aux_binary_kind kind,
                                        const char *path)
{
    return (struct aux_wanted_file){
        .path = path,
        .kind = kind,
        .owner = system->owner,
        .kernel = system->kernel,
        .search = system->search,
    };
}

/* A kernel's space is looked at in every freeze. */
bool aux_machine_touch(struct aux_machine *machine, struct aux_space *space)
{
    if (space->changed || !space->shared)
        return true;
    space->changed = true;
    return AUX_PUSH(&machine->changed, space);
}
