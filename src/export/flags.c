#include "export/flags.h"

#include "base/compiler.h"
#include "flow/insn.h"

#include <stdio.h>

enum {
    STATES = AUX_FLAG_IN_TX | AUX_FLAG_INTERRUPTS_OFF | AUX_FLAG_INTERRUPTS_TOGGLED
};

static const char *kind_name(unsigned flags)
{
    static const struct {
        unsigned flags;
        const char *name;
    } kinds[] = {
        {0, "jmp"},
        {AUX_FLAG_CONDITIONAL, "jcc"},
        {AUX_FLAG_CALL, "call"},
        {AUX_FLAG_CALL | AUX_FLAG_SYSCALL, "syscall"},
        {AUX_FLAG_CALL | AUX_FLAG_INTERRUPT, "int"},
        {AUX_FLAG_CALL | AUX_FLAG_INTERRUPT | AUX_FLAG_ASYNC, "hw int"},
        {AUX_FLAG_CALL | AUX_FLAG_VM_ENTRY, "vmentry"},
        {AUX_FLAG_CALL | AUX_FLAG_VM_EXIT, "vmexit"},
        {AUX_FLAG_RETURN, "return"},
        {AUX_FLAG_RETURN | AUX_FLAG_SYSCALL, "sysret"},
        {AUX_FLAG_RETURN | AUX_FLAG_INTERRUPT, "iret"},
        {AUX_FLAG_ASYNC, "async"},
        {AUX_FLAG_TX_ABORT, "tx abrt"},
        {AUX_FLAG_TRACE_BEGIN, "tr strt"},
        {AUX_FLAG_TRACE_END, "tr end"},
    };
    for (size_t i = 0; i < AUX_COUNT(kinds); i++)
        if ((kinds[i].flags | AUX_FLAG_BRANCH) == flags)
            return kinds[i].name;
    return NULL;
}

/* One letter for each flag that is set. */
static void spell(unsigned flags, char *out)
{
    for (const char *letter = "bcrosyiABExghDt"; *letter; letter++, flags >>= 1)
        if (flags & 1)
            *out++ = *letter;
    *out = '\0';
}

void aux_format_flags(unsigned flags, char column[AUX_FLAGS_WIDTH])
{
    const unsigned kind = flags & ~(unsigned)STATES;
    const char *prefix = "";
    const char *name = kind_name(kind);
    if (!name && kind & AUX_FLAG_TRACE_END) {
        prefix = "tr end  ";
        name = kind_name(kind ^ AUX_FLAG_TRACE_END);
    }
    char letters[16];
    spell(name ? flags & STATES : flags, letters);

    char words[16];
    char states[sizeof letters + 2] = "";
    snprintf(words, sizeof words, "%s%s", name ? prefix : "", name ? name : letters);
    if (name && *letters)
        snprintf(states, sizeof states, "(%s)", letters);
    char text[AUX_FLAGS_WIDTH + 1];
    snprintf(text, sizeof text, "  %-15s%6.6s ", words, states);
    memcpy(column, text, AUX_FLAGS_WIDTH);
}
