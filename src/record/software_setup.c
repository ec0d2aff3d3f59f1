#include "record/software_setup.h"

#include "record/command.h"
#include "record/plugin_path.h"

#include <errno.h>
#include <stdio.h>
#include <sys/shm.h>

static struct aux_error *find_qemu(struct aux_emulator *emulator, const char *arch)
{
    char name[32];
    snprintf(name, sizeof name, "qemu-%s", arch);
    struct aux_arena arena = {0};
    const char *path = NULL;
    struct aux_error *error = aux_command_find(name, &arena, &path);
    const bool found = !error && realpath(path, emulator->qemu);
    aux_error_destroy(error);
    aux_arena_deinit(&arena);
    return found ? NULL
                 : aux_error_create(AUX_ERROR_UNSUPPORTED,
                                    "the software unit needs %s, which is not in PATH; install the "
                                    "package qemu-user (apt install qemu-user)",
                                    name);
}

/* The path is made absolute, as it must hold after the program changes its folder. */
static void choose_library_root(struct aux_emulator *emulator, const char *usual)
{
    const char *chosen = getenv("QEMU_LD_PREFIX");
    const char *root = chosen && *chosen ? chosen : usual;
    if (usual && !realpath(root, emulator->library_root))
        snprintf(emulator->library_root, sizeof emulator->library_root, "%s", root);
}

static struct aux_error *add_rule(struct aux_journals *shared, const struct aux_code_range *range,
                                  uint64_t size, uint16_t place)
{
    if (!range->path)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "the software unit sees no kernel code; name a file with @FILE");
    struct aux_place_rule *rule = &shared->rules[shared->rule_count++];
    *rule =
        (struct aux_place_rule){.offset = range->start, .size = AUX_MAX(size, 1), .place = place};
    snprintf(rule->path, sizeof rule->path, "%s", range->path);
    return NULL;
}

static struct aux_error *add_rules(struct aux_journals *shared,
                                   const struct aux_unit_request *request)
{
    static const uint16_t places[] = {[AUX_FILTER_RANGE] = AUX_PLACE_OUTSIDE,
                                      [AUX_FILTER_START] = AUX_PLACE_START,
                                      [AUX_FILTER_STOP] = AUX_PLACE_STOP,
                                      [AUX_FILTER_TRACESTOP] = AUX_PLACE_TRACESTOP};
    _Static_assert(AUX_PLACE_RULES == AUX_MAX_FILTERS + 1, "each filter, and the trigger");
    AUX_EACH (filter, &request->filters)
        AUX_TRY(add_rule(shared, &filter->range, filter->range.size, places[filter->action]));
    return request->trigger.path ? add_rule(shared, &request->trigger, 1, AUX_PLACE_TRIGGER) : NULL;
}

struct aux_error *aux_journals_create(const struct aux_unit_request *request,
                                      const struct aux_software_model *model,
                                      struct aux_journals **result)
{
    struct aux_emulator emulator = {.machine = model->machine};
    choose_library_root(&emulator, model->library_root);
    AUX_TRY(find_qemu(&emulator, model->arch));
    AUX_TRY(aux_plugin_find(emulator.plugin));

    /* Linux lets a removed segment be attached for as long as anyone has it, then frees it. */
    const int id = shmget(IPC_PRIVATE, sizeof **result, IPC_CREAT | SHM_NORESERVE | 0600);
    struct aux_journals *shared = id < 0 ? NULL : aux_journals_attach(id);
    const int errnum = errno;
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL);
    if (!shared)
        return aux_error_system(errnum,
                                "cannot reserve %zu MB of addresses for shared memory (see ulimit "
                                "-v and the sysctl kernel.shmmax)",
                                sizeof *shared >> 20);
    shared->layout = aux_journals_layout();
    shared->emulator = emulator;
    shared->emulator.journals_id = id;
    sem_init(&shared->doorbell, true, 0);
    aux_life_begin(&shared->recorder_life);
    *result = shared;
    return add_rules(shared, request);
}

void aux_journals_close(struct aux_journals *shared)
{
    shared->closed = true;
    for (uint32_t i = 0; i < AUX_MIN(shared->used, AUX_JOURNALS); i++)
        if (shared->journals[i].wants_room)
            sem_post(&shared->journals[i].room);
}

void aux_journals_destroy(struct aux_journals *shared)
{
    if (!shared)
        return;
    aux_journals_close(shared);
    pthread_mutex_unlock(&shared->recorder_life);
    shmdt(shared);
}
