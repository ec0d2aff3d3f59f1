#include "plugin/memory.h"

#include "base/compiler.h"
#include "emulator/launch.h"
#include "plugin/qemu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    LEAST_STACK_SIZE = 8 << 20 /* qemu's. */
};

static size_t rest_of_page(uint64_t address)
{
    return QEMU_PAGE - address % QEMU_PAGE;
}

size_t aux_guest_read(uint64_t address, void *result, size_t size)
{
    const size_t first = AUX_MIN(size, rest_of_page(address));
    const struct iovec to = {result, size};
    const struct iovec from[] = {{aux_guest_pointer(address), first},
                                 {aux_guest_pointer(address + first), size - first}};
    const ssize_t copied = process_vm_readv(gettid(), &to, 1, from, AUX_COUNT(from), 0);
    return copied < 0 ? 0 : (size_t)copied;
}

bool aux_guest_holds_string(uint64_t address)
{
    for (char probe; aux_guest_read(address, &probe, 1); address += rest_of_page(address))
        if (memchr(aux_guest_pointer(address), '\0', rest_of_page(address)))
            return true;
    return false;
}

bool aux_guest_holds_strings(uint64_t address)
{
    for (uint64_t string; address; address += sizeof string) {
        if (aux_guest_read(address, &string, sizeof string) != sizeof string)
            return false;
        if (!string)
            break;
        if (!aux_guest_holds_string(string))
            return false;
    }
    return true;
}

static char *next_field(char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

void aux_host_mappings(bool (*visit)(void *self, const struct aux_host_mapping *mapping),
                       void *self)
{
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    if (!maps)
        return;
    char *line = NULL;
    size_t capacity = 0;
    for (bool done = false; !done && getline(&line, &capacity, maps) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        char *at;
        struct aux_host_mapping mapping = {.start = strtoull(line, &at, 16)};
        mapping.end = strtoull(at + 1, &at, 16);
        mapping.access = at = next_field(at);
        mapping.offset = strtoull(next_field(at), &at, 16);
        mapping.path = next_field(next_field(next_field(at)));
        done = visit(self, &mapping);
    }
    free(line);
    fclose(maps);
}

/*
 * The plugin interface gives no registers, so each mapping that looks like a stack is tried.
 * `self` is where the last guard page ended.
 */
static bool unmask_in_stack(void *self, const struct aux_host_mapping *mapping)
{
    uint64_t *guard_end = self;
    if (strncmp(mapping->access, "---p", 4) == 0)
        *guard_end = mapping->end;
    const size_t size = mapping->end - mapping->start;
    if (mapping->start != *guard_end || *mapping->path || size < LEAST_STACK_SIZE ||
        strncmp(mapping->access, "rw-p", 4) != 0)
        return false;
    for (char **variable = environ; *variable; variable++) {
        char *copy =
            aux_variable_is_masked(*variable)
                ? memmem(aux_guest_pointer(mapping->start), size, *variable, strlen(*variable) + 1)
                : NULL;
        if (copy)
            *copy = (char)(*copy ^ AUX_MASK_BIT);
    }
    return false;
}

void aux_guest_unmask_environment(void)
{
    uint64_t guard_end = 0;
    aux_host_mappings(unmask_in_stack, &guard_end);
}
