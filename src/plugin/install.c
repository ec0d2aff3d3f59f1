/* Where qemu enters the plugin. Its options are `journals=ID,name=NAME`. */
#include "plugin/calls.h"
#include "plugin/host_signals.h"
#include "plugin/process.h"
#include "plugin/translate.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

int qemu_plugin_version;

/* qemu reads the version as soon as it has loaded us, and no one number suits every qemu. */
static __attribute__((constructor)) void choose_version(void)
{
    qemu_plugin_version = qemu_plugin_num_vcpus ? 2 : 1;
}

static const struct aux_guest *find_guest(const char *name)
{
    static const struct aux_guest *const guests[] = {&aux_guest_x86_64, &aux_guest_aarch64};
    for (size_t i = 0; i < AUX_COUNT(guests); i++)
        if (strcmp(guests[i]->name, name) == 0)
            return guests[i];
    return NULL;
}

static const char *option(int argc, char **argv, const char *prefix)
{
    for (int i = 0; i < argc; i++)
        if (strncmp(argv[i], prefix, strlen(prefix)) == 0)
            return argv[i] + strlen(prefix);
    return NULL;
}

static void lock(void)
{
    pthread_mutex_lock(&aux_process.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&aux_process.lock);
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
    const char *journals = option(argc, argv, "journals=");
    const char *name = option(argc, argv, "name=");
    aux_process.guest = find_guest(info->target_name);
    if (!journals || !name || !aux_process.guest)
        return EINVAL;
    aux_process.qemu_version = info->version;
    prctl(PR_SET_NAME, name);
    aux_host_signals_remember();
    aux_process.shared = aux_journals_attach((int)strtol(journals, NULL, 10));
    if (aux_process.shared && aux_process.shared->layout != aux_journals_layout())
        return EPROTO;
    qemu_plugin_register_vcpu_tb_trans_cb(id, aux_on_translate);
    /* The recording has just ended. The program still has to run. */
    if (!aux_process.shared)
        return 0;
    pthread_atfork(lock, unlock, unlock);
    qemu_plugin_register_vcpu_syscall_cb(id, aux_on_call);
    qemu_plugin_register_vcpu_syscall_ret_cb(id, aux_on_return);
    return 0;
}
