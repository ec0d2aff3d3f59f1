#include "plugin/translate.h"

#include "plugin/host_signals.h"
#include "plugin/memory.h"
#include "plugin/process.h"

#include <string.h>

struct instruction {
    struct qemu_plugin_insn *handle;
    uint64_t address;
    struct aux_guest_insn is;
    uint16_t places;
};

struct translation {
    struct instruction instructions[QEMU_BLOCK_INSTRUCTIONS];
    size_t count;
    uint8_t code[AUX_EVENT_DATA];
    size_t size;
    char doubt[AUX_GUEST_INSN_NAME]; /* The last instruction, if qemu seems to lack it. */
};

static bool may_start_handler(const struct aux_guest_block *block)
{
    return aux_handlers_may_hold(&aux_process.handlers, block->start);
}

static __attribute__((noinline)) void enter_slowly(const struct aux_guest_block *block,
                                                   bool followed)
{
    struct aux_follower *follower = &aux_thread.follower;
    if (!followed) {
        if (AUX_UNLIKELY(!follower->log.journal))
            aux_thread_ensure_begun();
        aux_follow_to(follower, block->start, block->places);
    }
    if (may_start_handler(block) && aux_process.guest->mend_signal_frame)
        aux_process.guest->mend_signal_frame();
    const uint64_t epoch = aux_process.epoch;
    if (follower->log.head >= follower->log.limit || aux_thread.epoch != epoch) {
        aux_thread.epoch = epoch;
        aux_log_tick(&follower->log);
    }
    aux_follow_enter(follower, block);
}

static void on_block(unsigned vcpu, void *data)
{
    (void)vcpu;
    struct aux_follower *follower = &aux_thread.follower;
    const bool followed = aux_follow_directly(follower, data);
    if (AUX_LIKELY(followed && follower->log.head < follower->log.limit &&
                   aux_thread.epoch == aux_process.epoch && !may_start_handler(data)))
        aux_follow_enter(follower, data);
    else
        enter_slowly(data, followed);
}

/* `data` is no pointer, but the bytes of a passage. */
static void on_progress(unsigned vcpu, void *data)
{
    (void)vcpu;
    memcpy(&aux_thread.follower.log.current->ran, &data, sizeof data);
}

static struct aux_bytes copy_code(const struct qemu_plugin_insn *handle,
                                  uint8_t bytes[static AUX_GUEST_INSN_SIZE])
{
    const size_t size = AUX_MIN(qemu_plugin_insn_size(handle), AUX_GUEST_INSN_SIZE);
    if (aux_process.qemu_version >= QEMU_VERSION_THAT_COPIES)
        qemu_plugin_copy_insn_data(handle, bytes, size);
    else if (size)
        memcpy(bytes, qemu_plugin_insn_data(handle), size);
    return (struct aux_bytes){bytes, size};
}

static void append(struct translation *translation, struct qemu_plugin_insn *handle,
                   struct aux_guest_insn is, const void *code)
{
    const uint64_t address = qemu_plugin_insn_vaddr(handle);
    translation->instructions[translation->count++] = (struct instruction){
        handle, address, is, aux_code_places(&aux_process.code, aux_process.shared, address)};
    memcpy(translation->code + translation->size, code, is.size);
    translation->size += is.size;
}

/*
 * qemu lists only the bytes that it read. It stops early at an instruction that it lacks, and at
 * one that crosses into the next page, which it lists but leaves to the next block.
 */
static void append_last(struct translation *translation, struct qemu_plugin_insn *handle)
{
    const struct aux_guest *guest = aux_process.guest;
    const uint64_t address = qemu_plugin_insn_vaddr(handle);
    uint8_t bytes[AUX_GUEST_INSN_SIZE] = {0};
    struct aux_bytes code = copy_code(handle, bytes);
    struct aux_guest_insn is = guest->classify(code);
    const size_t room = QEMU_PAGE - address % QEMU_PAGE;
    if (!is.size) {
        code = (struct aux_bytes){bytes, aux_guest_read(address, bytes, sizeof bytes)};
        is = guest->classify(code);
        if (translation->count && (is.size ? is.size > room : room < sizeof bytes))
            return;
        is = (struct aux_guest_insn){.size = is.size, .may_fault = true};
    }
    /* With room to go on, only a branch or a fault ends a block. */
    if (is.kind == AUX_STEP_FALL && is.size < room &&
        translation->count + 1 < QEMU_BLOCK_INSTRUCTIONS &&
        guest->name_extension(code, translation->doubt))
        is.may_fault = true;
    append(translation, handle, is, code.data);
}

static void read_block(struct translation *translation, const struct qemu_plugin_tb *tb)
{
    const size_t count = qemu_plugin_tb_n_insns(tb);
    translation->count = translation->size = 0;
    translation->doubt[0] = '\0';
    for (size_t i = 0; i + 1 < count; i++) {
        struct qemu_plugin_insn *handle = qemu_plugin_tb_get_insn(tb, i);
        uint8_t bytes[AUX_GUEST_INSN_SIZE] = {0};
        const struct aux_bytes code = copy_code(handle, bytes);
        struct aux_guest_insn is = aux_process.guest->classify(code);
        is.size = (uint8_t)code.size;
        append(translation, handle, is, code.data);
    }
    append_last(translation, qemu_plugin_tb_get_insn(tb, count - 1));
}

static struct aux_passage passage_before(const struct instruction *first,
                                         const struct instruction *instruction)
{
    return (struct aux_passage){.instructions = (uint16_t)(instruction - first),
                                .size = (uint16_t)(instruction->address - first->address)};
}

static struct aux_guest_block describe(const struct instruction *first,
                                       const struct instruction *risky,
                                       const struct instruction *last)
{
    const uint64_t next = last->address + last->is.size;
    const uint8_t kind = last->is.kind;
    const struct aux_passage whole = {.instructions = (uint16_t)(last - first + 1),
                                      .size = (uint16_t)(next - first->address),
                                      .kind = kind};
    struct aux_guest_block block = {.successors = {UINT64_MAX, UINT64_MAX},
                                    .whole = {whole, whole},
                                    .start = first->address,
                                    .harmless = passage_before(first, risky),
                                    .target = next + (uint64_t)(int64_t)last->is.displacement,
                                    .places = first->places,
                                    .last_size = last->is.size,
                                    .last_may_fault = last->is.may_fault};
    if (kind == AUX_STEP_IF_TAKEN)
        block.whole[0].kind = AUX_STEP_IF_NOT_TAKEN;
    if (kind == AUX_STEP_IF_TAKEN || (kind == AUX_STEP_FALL && !last->is.may_fault))
        block.successors[0] = next;
    if (kind == AUX_STEP_IF_TAKEN || kind == AUX_STEP_JUMP || kind == AUX_STEP_CALL)
        block.successors[1] = block.target;
    return block;
}

/* Blocks are never freed, as any thread may still point at one. Without memory, qemu aborts too. */
static struct aux_guest_block *intern(const struct aux_guest_block *block)
{
    const uint64_t key = aux_hash_bytes(block, sizeof *block);
    struct aux_guest_block *kept = aux_table_get(&aux_process.blocks, key);
    if (kept && memcmp(kept, block, sizeof *block) == 0)
        return kept;
    kept = aux_arena_alloc(&aux_process.arena, sizeof *kept);
    if (!kept || !aux_table_put(&aux_process.blocks, key, kept))
        abort();
    *kept = *block;
    return kept;
}

static void instrument(const struct instruction *first, const struct instruction *last)
{
    const struct instruction *risky = first;
    while (risky < last && !risky->is.may_fault)
        risky++;
    const struct aux_guest_block block = describe(first, risky, last);
    qemu_plugin_register_vcpu_insn_exec_cb(first->handle, on_block, QEMU_PLUGIN_CB_NO_REGS,
                                           intern(&block));
    while (++risky <= last) {
        if (risky->is.may_fault || risky == last) {
            const struct aux_passage progress = passage_before(first, risky);
            void *data;
            memcpy(&data, &progress, sizeof data);
            qemu_plugin_register_vcpu_insn_exec_cb(risky->handle, on_progress,
                                                   QEMU_PLUGIN_CB_NO_REGS, data);
        }
    }
}

/* One of qemu's blocks is several of ours if a filter or a trigger has an edge within it. */
static void instrument_all(const struct translation *translation)
{
    const struct instruction *first = translation->instructions;
    const struct instruction *end = first + translation->count;
    for (const struct instruction *last = first; last < end; last++) {
        if (last + 1 == end || last[1].places != first->places) {
            instrument(first, last);
            first = last + 1;
        }
    }
}

/* The step to the new code is logged first, since the code that it came from may be gone. */
static void log_news(const struct translation *translation)
{
    struct aux_follower *follower = &aux_thread.follower;
    const struct instruction *first = translation->instructions;
    aux_follow_to(follower, first->address, first->places);
    if (aux_code_announce(&aux_process.code, &follower->log, first->address, translation->code,
                          translation->size))
        aux_process.epoch++;
    if (translation->doubt[0]) {
        struct aux_journal_body body = {.values = {first[translation->count - 1].address}};
        aux_log_text(&follower->log, AUX_JOURNAL_DOUBT, &body, translation->doubt);
    }
    if (follower->log.head >= follower->log.limit)
        aux_log_tick(&follower->log);
}

void aux_on_translate(uint64_t id, struct qemu_plugin_tb *tb)
{
    (void)id;
    if (!aux_process.begun) {
        aux_process.begun = true;
        aux_guest_unmask_environment();
        aux_host_signals_adjust();
        if (aux_process.shared)
            aux_thread_begin(0, 0);
    }
    if (!aux_process.shared)
        return;
    aux_thread_ensure_begun();

    struct translation translation;
    pthread_mutex_lock(&aux_process.lock);
    read_block(&translation, tb);
    log_news(&translation);
    instrument_all(&translation);
    pthread_mutex_unlock(&aux_process.lock);
}
