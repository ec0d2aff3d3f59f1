#include "emulator/launch.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's limits, and ours. */
enum {
    SCRIPT_LINE = 255,
    SCRIPT_DEPTH = 5,
    NAME_LENGTH = 15,
    QEMU_WORDS = 9,
};

/* The program so far, and the words that scripts have put before its arguments, last first. */
struct target {
    const char *path, *name;
    const char *words[2 * (SCRIPT_DEPTH + 1)];
    size_t word_count;
    bool is_elf;
    uint16_t machine;
    char loader[PATH_MAX]; /* Empty for a static program. */
};

/* Whether it starts so, with `mask` set in its first letter. */
static bool acts_on_qemu(const char *variable, unsigned mask)
{
    static const char *const prefixes[] = {"LD_", "QEMU_", "G_", "GLIBC_", "GNUTLS_", "MALLOC_"};
    for (size_t i = 0; i < AUX_COUNT(prefixes); i++) {
        const char *rest = prefixes[i] + 1;
        if ((uint8_t)variable[0] == ((uint8_t)prefixes[i][0] | mask) &&
            strncmp(variable + 1, rest, strlen(rest)) == 0)
            return true;
    }
    return false;
}

bool aux_variable_is_masked(const char *variable)
{
    return acts_on_qemu(variable, AUX_MASK_BIT);
}

static struct aux_error *check_executable(const char *path, struct stat *status)
{
    if (faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) != 0 || stat(path, status) != 0)
        return aux_error_system(errno, "cannot run %s", path);
    return S_ISREG(status->st_mode) ? NULL : aux_error_system(EACCES, "cannot run %s", path);
}

static struct aux_error *unsupported(const char *path, const char *reason)
{
    return aux_error_create(AUX_ERROR_UNSUPPORTED, "the software unit cannot run %s: %s", path,
                            reason);
}

static bool read_at(struct aux_bytes file, uint64_t offset, void *result, size_t size)
{
    struct aux_cursor cursor = aux_cursor_over(file);
    aux_cursor_take(&cursor, offset);
    const struct aux_bytes bytes = aux_cursor_take(&cursor, size);
    if (bytes.data)
        memcpy(result, bytes.data, size);
    return bytes.data;
}

static struct aux_error *read_elf(struct target *target, struct aux_bytes file)
{
    Elf64_Ehdr header;
    if (!read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return unsupported(target->path,
                           "it is neither an ELF program nor a script that starts with #!");
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    target->machine = header.e_machine;
    for (unsigned i = 0; i < header.e_phnum && !target->loader[0]; i++) {
        Elf64_Phdr segment;
        if (!read_at(file, header.e_phoff + i * sizeof segment, &segment, sizeof segment))
            return unsupported(target->path, "it is cut short");
        if (segment.p_type == PT_INTERP)
            read_at(file, segment.p_offset, target->loader,
                    AUX_MIN(segment.p_filesz, sizeof target->loader - 1));
    }
    return NULL;
}

static struct aux_error *check_loader(const char *loader, const char *root)
{
    char within_root[2 * PATH_MAX];
    snprintf(within_root, sizeof within_root, "%s%s", root, loader);
    struct stat status;
    if (access(within_root, F_OK) == 0)
        return check_executable(within_root, &status);
    if (*root && access(loader, F_OK) != 0)
        return aux_error_system(ENOENT,
                                "cannot run %s, here or under %s (install libc6-arm64-cross, or "
                                "set QEMU_LD_PREFIX to the program's root folder)",
                                loader, root);
    return check_executable(loader, &status);
}

/* The line names an interpreter, and all that follows is one argument. */
static struct aux_error *follow_script(struct target *target, struct aux_bytes file,
                                       struct aux_arena *arena)
{
    char *line = aux_arena_alloc(arena, SCRIPT_LINE + 1);
    AUX_TRY_ALLOC(line);
    memcpy(line, file.data, AUX_MIN(file.size, SCRIPT_LINE));
    size_t length = strcspn(line, "\n");
    while (line[length - 1] == ' ' || line[length - 1] == '\t')
        length--;
    line[length] = '\0';

    char *interpreter = line + 2 + strspn(line + 2, " \t");
    char *end = interpreter + strcspn(interpreter, " \t");
    const char *argument = end + strspn(end, " \t");
    if (end == interpreter)
        return aux_error_system(ENOEXEC, "cannot run %s", target->path);
    target->words[target->word_count++] = target->path;
    if (*argument)
        target->words[target->word_count++] = argument;
    *end = '\0';
    target->path = target->name = interpreter;
    return NULL;
}

static bool changes_identity(const struct stat *status)
{
    return (status->st_mode & S_ISUID && status->st_uid != geteuid()) ||
           (status->st_mode & S_ISGID && status->st_gid != getegid());
}

static struct aux_error *examine(struct target *target, struct aux_arena *arena)
{
    struct stat status = {0};
    AUX_TRY(check_executable(target->path, &status));
    struct aux_bytes file;
    struct aux_error *error = aux_file_map(target->path, &file);
    if (error) {
        aux_error_destroy(error);
        return unsupported(target->path, "it cannot be read");
    }
    target->is_elf = file.size < 2 || memcmp(file.data, "#!", 2) != 0;
    if (!target->is_elf)
        error = follow_script(target, file, arena);
    else if (changes_identity(&status))
        error = unsupported(target->path, "it is set-user-ID or set-group-ID");
    else
        error = read_elf(target, file);
    aux_file_unmap(file);
    return error;
}

static struct aux_error *find_program(struct target *target, struct aux_arena *arena)
{
    const char *path = target->path;
    for (unsigned depth = 0; !target->is_elf; depth++) {
        if (depth > SCRIPT_DEPTH)
            return aux_error_system(ELOOP, "cannot run %s", path);
        AUX_TRY(examine(target, arena));
    }
    return NULL;
}

uint16_t aux_program_machine(const char *path)
{
    struct aux_arena arena = {0};
    struct target target = {.path = path};
    aux_error_destroy(find_program(&target, &arena));
    aux_arena_deinit(&arena);
    return target.machine;
}

/* In qemu's options a comma is written twice. */
static void add_option_value(struct aux_text *text, const char *value, size_t limit)
{
    for (size_t i = 0; i < limit && value[i]; i++)
        aux_text_append(text, value[i] == ',' ? ",," : &value[i], value[i] == ',' ? 2 : 1);
}

static char *plugin_option(const struct aux_emulator *emulator, const char *path,
                           struct aux_arena *arena)
{
    struct aux_text text = {0};
    aux_text_add(&text, "file=");
    add_option_value(&text, emulator->plugin, PATH_MAX);
    aux_text_printf(&text, ",journals=%d,name=", emulator->journals_id);
    const char *slash = strrchr(path, '/');
    add_option_value(&text, slash ? slash + 1 : path, NAME_LENGTH);
    const char *string = aux_text_string(&text);
    char *option = text.failed ? NULL : aux_arena_strdup(arena, string);
    aux_text_deinit(&text);
    return option;
}

static size_t count_of(char *const *list)
{
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

/* qemu reverses it once more. */
static struct aux_error *reverse_environment(struct aux_launch *launch, char *const *environment)
{
    const size_t count = count_of(environment);
    launch->environment = aux_arena_alloc(&launch->arena, (count + 1) * sizeof(char *));
    AUX_TRY_ALLOC(launch->environment);
    for (size_t i = 0; i < count; i++) {
        char *variable = environment[count - 1 - i];
        if (acts_on_qemu(variable, 0)) {
            variable = aux_arena_strdup(&launch->arena, variable);
            AUX_TRY_ALLOC(variable);
            variable[0] = (char)(variable[0] | AUX_MASK_BIT);
        }
        launch->environment[i] = variable;
    }
    return NULL;
}

struct aux_error *aux_launch_init(struct aux_launch *launch, const struct aux_emulator *emulator,
                                  const char *path, char *const *arguments,
                                  char *const *environment)
{
    const size_t count = count_of(arguments);
    struct target target = {.path = path, .name = count ? arguments[0] : ""};
    AUX_TRY(find_program(&target, &launch->arena));
    if (target.machine != emulator->machine)
        return unsupported(target.path, "it is a program for another architecture");
    if (target.loader[0])
        AUX_TRY(check_loader(target.loader, emulator->library_root));
    /* qemu answers for /proc/self/exe with this path, also after a change of directory. */
    char real_path[PATH_MAX];
    if (!realpath(target.path, real_path))
        return unsupported(target.path, "it has no name in the file system");

    const char *program = aux_arena_strdup(&launch->arena, real_path);
    const char *option = plugin_option(emulator, path, &launch->arena);
    const char **word = aux_arena_alloc(
        &launch->arena, (QEMU_WORDS + target.word_count + count + 1) * sizeof *word);
    AUX_TRY_ALLOC(program && option && word);
    launch->arguments = (char **)word;
    const char *const qemu_words[QEMU_WORDS] = {
        emulator->qemu, "-plugin",   option, "-L",   emulator->library_root,
        "-0",           target.name, "--",   program};
    word = mempcpy(word, qemu_words, sizeof qemu_words);
    while (target.word_count)
        *word++ = target.words[--target.word_count];
    for (size_t i = 1; i < count; i++)
        *word++ = arguments[i];
    return reverse_environment(launch, environment);
}

void aux_launch_deinit(struct aux_launch *launch)
{
    aux_arena_deinit(&launch->arena);
}
