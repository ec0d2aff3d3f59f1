/*
 * The part of qemu's plugin interface that we use. Debian ships no header for it. qemu 7.2 and 8
 * have version 1 of it, qemu 9.0 has version 2, and qemu 10.1 has version 5.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct qemu_plugin_tb;
struct qemu_plugin_insn;

/* It has more fields. */
struct qemu_info {
    const char *target_name;
    int oldest_version, version;
};

enum {
    QEMU_PLUGIN_CB_NO_REGS = 0,
    QEMU_VERSION_THAT_COPIES = 3,
    QEMU_BLOCK_INSTRUCTIONS = 512, /* At most. */
    QEMU_PAGE = 4096,
};

typedef void qemu_exec_callback(unsigned vcpu, void *data);
typedef void qemu_translate_callback(uint64_t id, struct qemu_plugin_tb *tb);
typedef void qemu_syscall_callback(uint64_t id, unsigned vcpu, int64_t number, uint64_t a1,
                                   uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6,
                                   uint64_t a7, uint64_t a8);
typedef void qemu_return_callback(uint64_t id, unsigned vcpu, int64_t number, int64_t result);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, qemu_translate_callback *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, qemu_syscall_callback *callback);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t id, qemu_return_callback *callback);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *insn,
                                            qemu_exec_callback *callback, int flags, void *data);

const char *qemu_plugin_path_to_binary(void);
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *tb);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *tb, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *insn);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *insn);
/* One name, whose meaning changed in version 3. */
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *insn);
size_t qemu_plugin_copy_insn_data(const struct qemu_plugin_insn *insn, void *to,
                                  size_t size) __asm__("qemu_plugin_insn_data");
/* It came with version 2, which is when qemu began to refuse plugins of version 1. */
__attribute__((weak)) int qemu_plugin_num_vcpus(void);

/* What qemu looks for in a plugin. */
__attribute__((visibility("default"))) extern int qemu_plugin_version;
__attribute__((visibility("default"))) int
qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv);
