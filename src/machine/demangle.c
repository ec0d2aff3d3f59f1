#include "machine/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

typedef int demangler(const char *name, int options, demangle_callbackref append, void *self);

struct output {
    char *text;
    size_t size;
    jmp_buf full;
};

/* Back references let a short name expand without bound, and only a jump stops libiberty. */
static void append(const char *piece, size_t size, void *self)
{
    struct output *output = self;
    if (size >= AUX_DEMANGLED_MAX - output->size)
        longjmp(output->full, 1);
    memcpy(output->text + output->size, piece, size);
    output->size += size;
    output->text[output->size] = '\0';
}

static bool run(demangler *demangle, const char *stem, const char *version, struct output *output)
{
    output->size = 0;
    if (setjmp(output->full))
        return false;
    if (!demangle(stem, DMGL_NO_OPTS, append, output))
        return false;
    append(version, strlen(version), output);
    return true;
}

/*
 * In Rust's newer names, FG or DG and a number in base 62 bind that many lifetimes. libiberty
 * counts through them even where it prints nothing, and so where nothing can stop it.
 */
static bool may_bind_too_many(const char *name)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (name[1] != 'R')
        return false;
    for (const char *at = name; (at = strchr(at, 'G'));) {
        const bool binds = at[-1] == 'F' || at[-1] == 'D';
        at++;
        const size_t length = binds ? strspn(at, digits) : 0;
        at += length;
        if (length > 2 && *at == '_')
            return true;
    }
    return false;
}

bool aux_demangle(const char *name, char buffer[AUX_DEMANGLED_MAX])
{
    if (name[0] != '_')
        return false;
    /* A symtab gives a versioned symbol as NAME@VERSION. */
    const char *version = strchrnul(name, '@');
    const size_t length = (size_t)(version - name);
    char stem[AUX_DEMANGLED_MAX];
    if (length >= sizeof stem)
        return false;
    memcpy(stem, name, length);
    stem[length] = '\0';
    if (may_bind_too_many(stem))
        return false;

    /* Rust goes first, because its older names are valid C++ names too. */
    struct output output;
    output.text = buffer;
    return run(rust_demangle_callback, stem, version, &output) ||
           run(cplus_demangle_v3_callback, stem, version, &output);
}
