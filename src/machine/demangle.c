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
 * counts through them even where it prints nothing, and so where nothing can stop it. This puts
 * `mask` in place of the G of each that would bind thousands, and says whether there was any.
 */
static bool mask_binders(const char *name, size_t length, char mask, char *masked)
{
    bool any = false, is_number = false;
    size_t digits = 0; /* From the next letter up to an underscore. */
    for (size_t i = length - 1; i > 0; i--) {
        if (is_number && digits > 2 && name[i] == 'G' && strchr("FD", name[i - 1])) {
            masked[i] = mask;
            any = true;
        }
        is_number |= name[i] == '_';
        digits = name[i] == '_' ? 0 : digits + 1;
    }
    return any;
}

/*
 * The hash of a crate, or an identifier, may have those letters too. Either mask spoils a true
 * binder and nothing else, and the two results differ just where an identifier had its G.
 */
static bool run_masked(const char *name, char *stem, const char *version, struct output *output)
{
    char text[AUX_DEMANGLED_MAX];
    struct output other;
    other.text = text;
    if (!run(rust_demangle_callback, stem, version, output))
        return false;
    mask_binders(name, strlen(stem), 'J', stem);
    if (!run(rust_demangle_callback, stem, version, &other) || other.size != output->size)
        return false;
    for (size_t i = 0; i < other.size; i++)
        if (output->text[i] != text[i])
            output->text[i] = 'G';
    return true;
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

    struct output output;
    output.text = buffer;
    if (name[1] == 'R' && mask_binders(name, length, 'H', stem))
        return run_masked(name, stem, version, &output);
    /* Rust goes first, because its older names are valid C++ names too. */
    return run(rust_demangle_callback, stem, version, &output) ||
           run(cplus_demangle_v3_callback, stem, version, &output);
}
