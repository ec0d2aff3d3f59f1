#include "plugin/x86_64_frame.h"

#include "plugin/memory.h"

#include <string.h>

/* GLib's GByteArray. */
struct byte_array {
    uint8_t *data;
    unsigned size;
};

/*
 * The plugin interface gives no registers, but qemu 7.2 exports what its gdb stub uses. These are
 * weak, so that a qemu that keeps them to itself still loads the plugin.
 */
__attribute__((weak)) extern _Thread_local void *thread_cpu;
__attribute__((weak)) int x86_cpu_gdb_read_register(void *cpu, struct byte_array *to, int number);
__attribute__((weak)) int x86_cpu_gdb_write_register(void *cpu, uint8_t *from, int number);
struct byte_array *g_byte_array_new(void);
uint8_t *g_byte_array_free(struct byte_array *array, int with_data);

enum gdb_register {
    RDX = 3,
    RSI = 4,
    RSP = 7,
};

/* Offsets in the kernel's struct rt_sigframe, which starts with the handler's return address. */
enum {
    FRAME_CONTEXT = 8,
    FRAME_FPSTATE_POINTER = 232,
    FRAME_INFO = 312,
    FRAME_SIZE = 440,
};

enum {
    STACK_ALIGNMENT = 16,
    SHIFT = 8, /* qemu leaves so much unused between the frame and the floating-point state. */
};

static uint64_t read_register(enum gdb_register number)
{
    uint64_t value = 0;
    struct byte_array *bytes = g_byte_array_new();
    if (x86_cpu_gdb_read_register(thread_cpu, bytes, (int)number) == sizeof value)
        memcpy(&value, bytes->data, sizeof value);
    g_byte_array_free(bytes, true);
    return value;
}

static void write_register(enum gdb_register number, uint64_t value)
{
    x86_cpu_gdb_write_register(thread_cpu, (uint8_t *)&value, (int)number);
}

/* A handler may also be called as a function, or loop back to its start. */
static bool is_misplaced_frame(uint64_t frame)
{
    uint64_t fpstate;
    return frame % STACK_ALIGNMENT == 0 && read_register(RDX) == frame + FRAME_CONTEXT &&
           read_register(RSI) == frame + FRAME_INFO &&
           aux_guest_read(frame + FRAME_FPSTATE_POINTER, &fpstate, sizeof fpstate) ==
               sizeof fpstate &&
           fpstate == frame + FRAME_SIZE + SHIFT;
}

/*
 * Unwinders and rt_sigreturn find the frame by the stack pointer, and the floating-point state by
 * the frame's pointer to it, so nothing has to be undone.
 */
void aux_x86_64_align_signal_frame(void)
{
    if (!x86_cpu_gdb_read_register || !x86_cpu_gdb_write_register)
        return;
    const uint64_t frame = read_register(RSP);
    if (!is_misplaced_frame(frame))
        return;
    const uint64_t moved = frame + SHIFT;
    memmove(aux_guest_pointer(moved), aux_guest_pointer(frame), FRAME_SIZE);
    write_register(RSP, moved);
    write_register(RDX, moved + FRAME_CONTEXT);
    write_register(RSI, moved + FRAME_INFO);
}
