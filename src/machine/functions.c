#include "machine/functions.h"

#include "base/nearest.h"
#include "machine/contents.h"
#include "machine/demangle.h"

#include <ctype.h>

/* How well a symbol fits a name. Only the best that any symbol reaches counts. */
enum fit {
    FIT_NONE,
    FIT_TAIL, /* The name leaves out some of its namespaces and classes. */
    FIT_WHOLE,
};

struct search {
    const char *name;
    struct aux_text wanted; /* Without parameters. */
    struct aux_text word;   /* What every mangled name that fits contains. */
    struct aux_text stem;   /* Scratch. */
    struct aux_binary *binary;
    enum fit fit;
    struct aux_named_functions *found;
    struct aux_table taken; /* The offsets of those of `binary`. */
    /* An IFUNC's symbol marks only the code that picks an implementation, so its stubs stand in. */
    bool has_resolver;
    struct aux_named_functions stubs;
    struct aux_text first_tail;
    bool ambiguous;
    struct aux_nearest nearest;
};

bool aux_binary_is_named(const struct aux_binary *binary, const char *name)
{
    const char *path = aux_binary_path(binary);
    return strcmp(path, name) == 0 || strcmp(basename(path), name) == 0 ||
           strcmp(aux_binary_name(binary), name) == 0;
}

/* Where the marks start that GCC and LLVM add to a function's copies and parts, or its version. */
static size_t stem_length(const char *name)
{
    static const char *const marks[] = {".cold",       ".constprop.", ".isra.", ".llvm.",
                                        ".localalias", ".lto_priv.",  ".part.", ".specialized.",
                                        ".__uniq.",    "[abi:",       "@"};
    const char *last_part = name;
    for (const char *at = name; (at = strstr(at, "::")); at++)
        last_part = at;
    for (const char *at = last_part; (at = strpbrk(at, ".[@")); at++)
        for (size_t i = 0; i < AUX_COUNT(marks); i++)
            if (at > name && strncmp(at, marks[i], strlen(marks[i])) == 0)
                return (size_t)(at - name);
    return strlen(name);
}

/* Leaves the name in `stem` without those marks and, unless they are kept, template arguments. */
static const char *make_stem(struct aux_text *stem, const char *name, bool keeps_arguments)
{
    const char *end = name + stem_length(name);
    const char *symbolic = strstr(name, "operator");
    unsigned depth = 0;
    stem->count = 0;
    for (const char *at = name; at < end; at++) {
        const bool nests = !keeps_arguments && (depth || !symbolic || at < symbolic);
        depth += nests && *at == '<';
        if (!depth)
            aux_text_append(stem, at, 1);
        depth -= depth && *at == '>';
    }
    return aux_text_string(stem);
}

static const char *demangled(const char *name, char buffer[AUX_DEMANGLED_MAX])
{
    return aux_demangle(name, buffer) ? buffer : name;
}

static enum fit fit_of(struct search *search, const char *linkage_name)
{
    if (strcmp(linkage_name, search->name) == 0)
        return FIT_WHOLE;
    if (!strstr(linkage_name, aux_text_string(&search->word)))
        return FIT_NONE;
    char buffer[AUX_DEMANGLED_MAX];
    const char *wanted = aux_text_string(&search->wanted);
    const char *stem =
        make_stem(&search->stem, demangled(linkage_name, buffer), strchr(wanted, '<'));
    if (strcmp(stem, wanted) == 0)
        return FIT_WHOLE;
    const size_t size = strlen(stem), tail = strlen(wanted);
    return size >= tail + 2 && strcmp(stem + size - tail, wanted) == 0 &&
                   strncmp(stem + size - tail - 2, "::", 2) == 0
               ? FIT_TAIL
               : FIT_NONE;
}

static enum aux_function_role role_of(const char *linkage_name)
{
    const char *marks = linkage_name + stem_length(linkage_name);
    return strstr(marks, ".cold") ? AUX_ROLE_COLD : *marks == '.' ? AUX_ROLE_CLONE : AUX_ROLE_WHOLE;
}

static bool note_tail(struct search *search)
{
    const char *stem = aux_text_string(&search->stem);
    if (!search->first_tail.count)
        aux_text_add(&search->first_tail, stem);
    search->ambiguous |= strcmp(stem, aux_text_string(&search->first_tail)) != 0;
    return aux_nearest_offer(&search->nearest, stem);
}

static void forget_taken(struct search *search)
{
    aux_table_deinit(&search->taken);
    search->taken = (struct aux_table){0};
}

static bool consider(void *self, const struct aux_code_symbol *symbol)
{
    struct search *search = self;
    const enum fit fit = fit_of(search, symbol->linkage_name);
    struct aux_named_function function = {.binary = search->binary};
    if (!fit || fit < search->fit ||
        !aux_binary_symbol(search->binary, symbol->file_offset, &function.symbol))
        return true;
    function.role = role_of(symbol->linkage_name);
    search->has_resolver |= symbol->kind == AUX_CODE_RESOLVER;
    if (symbol->kind != AUX_CODE_FUNCTION)
        return symbol->kind != AUX_CODE_STUB || fit != FIT_WHOLE ||
               AUX_PUSH(&search->stubs, function);
    if (fit > search->fit) {
        search->found->count = 0;
        forget_taken(search);
    }
    search->fit = fit;
    return aux_table_get(&search->taken, function.symbol.file_offset) ||
           ((fit != FIT_TAIL || note_tail(search)) && AUX_PUSH(search->found, function) &&
            aux_table_put(&search->taken, function.symbol.file_offset, search));
}

static bool offer(void *self, const struct aux_code_symbol *symbol)
{
    struct search *search = self;
    char buffer[AUX_DEMANGLED_MAX];
    return aux_nearest_offer(
        &search->nearest, make_stem(&search->stem, demangled(symbol->linkage_name, buffer), false));
}

static bool visit_all(struct search *search, const struct aux_machine *machine, const char *only,
                      aux_code_symbol_visitor *visit)
{
    AUX_EACH (binary, &machine->catalog.binaries) {
        search->binary = *binary;
        forget_taken(search);
        if ((only ? aux_binary_is_named(*binary, only) : aux_machine_needs(machine, *binary)) &&
            !aux_binary_visit_code_symbols(*binary, visit, search))
            return false;
    }
    return !search->stem.failed && !search->first_tail.failed;
}

/* Symbols have no parameters, but `operator()` and `(anonymous namespace)` are part of a name. */
static size_t length_without_parameters(const char *name)
{
    size_t length = strlen(name);
    if (!length || name[length - 1] != ')')
        return length;
    unsigned depth = 0;
    size_t open = length;
    do {
        open--;
        depth += name[open] == ')';
        depth -= name[open] == '(';
    } while (open && depth);
    static const char keyword[] = "operator";
    const size_t size = sizeof keyword - 1;
    return !open || (open >= size && strncmp(name + open - size, keyword, size) == 0) ? length
                                                                                      : open;
}

/* Demangling is slow, and a name's last word is spelled out in nearly every mangling of it. */
static bool prepare(struct search *search)
{
    aux_text_append(&search->wanted, search->name, length_without_parameters(search->name));
    const char *wanted = aux_text_string(&search->wanted);
    const char *end = wanted + strlen(wanted), *word = end;
    while (word > wanted && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
        word--;
    if (!strstr(wanted, "operator") && !strstr(wanted, "std::"))
        aux_text_append(&search->word, word, (size_t)(end - word));
    aux_text_string(&search->word);
    search->nearest.wanted = wanted;
    return !search->wanted.failed && !search->word.failed;
}

/* The message goes on with the nearest names and `besides` or, if none is near, with `otherwise`.
 */
static struct aux_error *refuse(struct aux_nearest *nearest, const char *before,
                                const char *besides, const char *otherwise)
{
    struct aux_text hint = {0};
    aux_text_add(&hint, aux_nearest_suggest(nearest, &hint) ? besides : otherwise);
    const char *ending = aux_text_string(&hint);
    struct aux_error *error = hint.failed ? aux_error_memory()
                                          : aux_error_create(AUX_ERROR_INPUT, "%s\"%s\"%s", before,
                                                             nearest->wanted, ending);
    aux_text_deinit(&hint);
    return error;
}

static struct aux_error *check_binary(const struct aux_machine *machine, const char *name)
{
    AUX_EACH (binary, &machine->catalog.binaries)
        if (aux_binary_is_named(*binary, name))
            return NULL;
    struct aux_nearest nearest = {.wanted = name};
    bool offered = true;
    AUX_EACH (binary, &machine->catalog.binaries)
        offered = offered && aux_nearest_offer(&nearest, basename(aux_binary_path(*binary)));
    struct aux_error *error =
        offered ? refuse(&nearest, "the trace maps no binary ", "", "; `auxtrace info` lists them")
                : aux_error_memory();
    aux_nearest_deinit(&nearest);
    return error;
}

static const char *first_problem(const struct aux_machine *machine)
{
    AUX_EACH (binary, &machine->catalog.binaries) {
        const struct aux_binary_file *file =
            aux_machine_needs(machine, *binary) ? aux_binary_file(*binary) : NULL;
        if (file && (file->status == AUX_BINARY_MISSING || file->status == AUX_BINARY_MISMATCHED) &&
            aux_binary_path(*binary)[0] == '/')
            return file->problem;
    }
    return NULL;
}

/* Most libraries are stripped, and still name what they export. */
static const char *first_stripped_program(const struct aux_machine *machine, const char *only)
{
    AUX_EACH (binary, &machine->catalog.binaries) {
        const char *path = aux_binary_path(*binary);
        if ((only ? aux_binary_is_named(*binary, only)
                  : *path == '/' && !strstr(basename(path), ".so")) &&
            aux_binary_is_stripped(*binary))
            return path;
    }
    return NULL;
}

static struct aux_error *blame_stripping(struct search *search, const char *path)
{
    struct aux_text cure = {0};
    aux_text_printf(
        &cure,
        "; %s is stripped, so install its debug file, or give a name that `auxtrace report` shows",
        path);
    const char *text = aux_text_string(&cure);
    struct aux_error *error =
        cure.failed ? aux_error_memory()
                    : refuse(&search->nearest, "no function is named ", text + 1, text);
    aux_text_deinit(&cure);
    return error;
}

static struct aux_error *explain_absence(struct search *search, const struct aux_machine *machine,
                                         const char *binary)
{
    AUX_TRY_ALLOC(visit_all(search, machine, binary, offer));
    const char *problem = first_problem(machine);
    if (problem && !search->nearest.count)
        return aux_error_create(AUX_ERROR_INPUT,
                                "no function is named \"%s\" in what was found: %s", search->name,
                                problem);
    const char *stripped = first_stripped_program(machine, binary);
    if (stripped)
        return blame_stripping(search, stripped);
    return refuse(&search->nearest, "no function is named ",
                  " If not, it may have been inlined everywhere",
                  "; it may have been inlined everywhere, or its symbol stripped");
}

static struct aux_error *take_stubs(struct search *search)
{
    if (search->fit != FIT_WHOLE)
        search->found->count = 0;
    AUX_EACH (stub, &search->stubs)
        AUX_TRY_ALLOC(AUX_PUSH(search->found, *stub));
    return NULL;
}

static struct aux_error *find(struct search *search, const struct aux_machine *machine,
                              const char *binary)
{
    if (binary)
        AUX_TRY(check_binary(machine, binary));
    AUX_TRY_ALLOC(prepare(search) && visit_all(search, machine, binary, consider));
    if (search->stubs.count && (search->has_resolver || search->fit != FIT_WHOLE))
        return take_stubs(search);
    if (!search->fit && !search->has_resolver)
        return explain_absence(search, machine, binary);
    if (search->fit == FIT_TAIL && search->ambiguous)
        return refuse(&search->nearest, "several functions are named ", "", "");
    if (!search->fit)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s is an IFUNC, whose symbol marks only the code that picks an "
                                "implementation; name the implementation",
                                search->name);
    return NULL;
}

static void search_deinit(struct search *search)
{
    aux_nearest_deinit(&search->nearest);
    free(search->stubs.items);
    aux_table_deinit(&search->taken);
    aux_text_deinit(&search->wanted);
    aux_text_deinit(&search->word);
    aux_text_deinit(&search->stem);
    aux_text_deinit(&search->first_tail);
}

struct aux_error *aux_find_functions(const struct aux_machine *machine, const char *name,
                                     const char *binary, struct aux_named_functions *found)
{
    struct search search = {.name = name, .found = found};
    struct aux_error *error = find(&search, machine, binary);
    search_deinit(&search);
    if (machine->catalog.shortage.happened) {
        aux_error_destroy(error);
        return aux_error_memory();
    }
    return error;
}

/* A stub is no copy of its function. */
static enum fit plain_fit_of(struct search *search, const char *name)
{
    return strstr(name, "@plt") && strcmp(name, search->name) != 0 ? FIT_NONE
                                                                   : fit_of(search, name);
}

static struct aux_error *match(struct search *search, const char *const *names, size_t count,
                               bool *fits)
{
    AUX_TRY_ALLOC(prepare(search));
    for (size_t i = 0; i < count; i++) {
        const enum fit fit = plain_fit_of(search, names[i]);
        search->fit = AUX_MAX(search->fit, fit);
    }
    for (size_t i = 0; i < count; i++) {
        fits[i] = search->fit && plain_fit_of(search, names[i]) == search->fit;
        AUX_TRY_ALLOC(search->fit ||
                      offer(search, &(struct aux_code_symbol){.linkage_name = names[i]}));
    }
    AUX_TRY_ALLOC(!search->stem.failed);
    return search->nearest.count
               ? refuse(&search->nearest, "no function that ran is named ", "", "")
               : NULL;
}

struct aux_error *aux_match_function_names(const char *name, const char *const *names, size_t count,
                                           bool *fits)
{
    struct search search = {.name = name};
    struct aux_error *error = match(&search, names, count, fits);
    search_deinit(&search);
    return error;
}
