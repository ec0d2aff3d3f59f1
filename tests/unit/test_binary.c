/* Fixtures are built in a temporary folder, and binutils says where their symbols are. */
#include "base/file.h"
#include "base/pool.h"
#include "machine/binary.h"
#include "machine/demangle.h"
#include "machine/module.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cmocka.h>

#define ID "abcdef0123456789abcdef0123456789abcdef01"
#define OTHER_ID "1111111111111111111111111111111111111111"
#define ID_PATH ".build-id/ab/cdef0123456789abcdef0123456789abcdef01"
#define LINK "cc -O1 -fno-inline -fPIC -shared -nostdlib "

/* Calls go through every kind of stub: lazy, by way of a plain GOT entry, and to an ifunc. */
static const char library_source[] =
    "void imported(void), pointed_at(void);\n"
    "void method(void) __asm__(\"_ZN5shape4areaEv\");\n"
    "static volatile int counter;\n"
    "static void private_function(void) { counter++; }\n"
    "static void *resolve(void) { return private_function; }\n"
    "static void chosen_at_load(void) __attribute__((ifunc(\"resolve\")));\n"
    "void *exported(void)\n"
    "{\n"
    "    imported(), method(), pointed_at(), chosen_at_load(), private_function();\n"
    "    return pointed_at;\n"
    "}\n";

static const char shapes_source[] = ".macro function name, size, binding=local\n"
                                    "    .\\binding \\name\n"
                                    "    .type \\name, @function\n"
                                    "    .size \\name, \\size\n"
                                    "\\name:\n"
                                    ".endm\n"
                                    "function first, 4, globl;         .skip 16\n"
                                    "function sizeless, 0;             .skip 16\n"
                                    "label:                            .skip 8\n"
                                    ".hidden unseen; unseen:           .skip 8\n"
                                    "function outer, 16;               .skip 4\n"
                                    "function inner, 4;                .skip 12\n"
                                    "function weak_name, 16, weak\n"
                                    "function own, 16;                 .skip 16\n"
                                    "function local_name, 16\n"
                                    "function __global, 16, globl;     .skip 16\n"
                                    "function _underscored, 16\n"
                                    "function plain, 16;               .skip 16\n"
                                    "function short, 16\n"
                                    "function the_longest, 16;         .skip 16\n"
                                    "function empty_alias, 0\n"
                                    "function sized, 16;               .skip 16\n"
                                    "function _ZN2ns3getIiEET_v, 16\n"
                                    "function _c_name, 16;             .skip 16\n";

static AUX_PRINTF(1, 2) void shell(const char *format, ...)
{
    char command[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    if (system(command)) /* NOLINT(cert-env33-c): the commands are the test's own. */
        fail_msg("failed: %s", command);
}

static void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

/* The first line that a command prints, valid until the next call. */
static const char *output_of(const char *command)
{
    static char line[256];
    shell("(%s) > output", command);
    FILE *file = fopen("output", "r");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return line;
}

/* The file offset of the first label in the disassembly that matches a sed pattern. */
static uint64_t offset_of(const char *path, const char *label)
{
    char command[256];
    snprintf(command, sizeof command,
             "LC_ALL=C objdump -dFz %s | sed -n 's/.* <%s> (File Offset: \\(.*\\)):$/\\1/p'", path,
             label);
    return strtoull(output_of(command), NULL, 16);
}

static int build_fixtures(void **state)
{
    static char folder[] = "/tmp/test_binary.XXXXXX";
    if (!mkdtemp(folder) || chdir(folder))
        return -1;
    *state = folder;
    write_file("library.c", library_source, strlen(library_source));
    write_file("shapes.s", shapes_source, strlen(shapes_source));
    shell(LINK "library.c -o full -Wl,--build-id=0x" ID);
    shell(LINK "library.c -o other -Wl,--build-id=0x" OTHER_ID);
    shell(LINK "library.c -o no_id -Wl,--build-id=none");
    shell("strip full -o stripped && objcopy --only-keep-debug full debug");
    return 0;
}

static int remove_fixtures(void **state)
{
    shell("rm -r %s", (const char *)*state);
    return 0;
}

/* Empties the folders "root" and "cache", then copies in files given as "SOURCE:TARGET ...". */
static void lay_out(const char *copies)
{
    shell("rm -rf root cache; for c in %s; do install -D ${c%%:*} ${c#*:} || exit; done", copies);
}

static struct aux_binary *open_binary(const char *path, const char *hex_id, const char *symfs)
{
    struct aux_build_id id = {0};
    for (; *hex_id; hex_id += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((char[]){hex_id[0], hex_id[1], 0}, NULL, 16);
    struct aux_binary *binary = aux_binary_create(&(struct aux_wanted_file){
        .path = path, .build_id = id, .search = {.symfs = symfs, .buildid_dir = "cache"}});
    assert_non_null(binary);
    assert_string_equal(aux_binary_path(binary), path);
    assert_true(aux_build_id_equal(aux_binary_build_id(binary), &id));
    return binary;
}

/* The expect_ functions destroy the binary. */
static void expect_found(struct aux_binary *binary, const char *path)
{
    const struct aux_binary_file *file = aux_binary_file(binary);
    if (file->status != AUX_BINARY_FOUND)
        fail_msg("%s", file->problem);
    assert_string_equal(file->path, path);
    aux_binary_destroy(binary);
}

static void expect_problem(struct aux_binary *binary, enum aux_binary_status status,
                           const char *cause, const char *cure)
{
    const struct aux_binary_file *file = aux_binary_file(binary);
    assert_int_equal(file->status, status);
    assert_int_equal(file->bytes.size, 0);
    if (!strstr(file->problem, aux_binary_path(binary)) || !strstr(file->problem, cause) ||
        !strstr(file->problem, cure))
        fail_msg("%s", file->problem);

    struct aux_symbol symbol;
    assert_false(aux_binary_symbol(binary, 0, &symbol));
    struct aux_error *error = aux_binary_segments(binary, &(struct aux_load_segments){0});
    assert_string_equal(error->message, file->problem);
    aux_error_destroy(error);
    aux_binary_destroy(binary);
}

static const char *name_at(struct aux_binary *binary, uint64_t offset)
{
    struct aux_symbol symbol;
    if (!aux_binary_symbol(binary, offset, &symbol))
        return "(none)";
    assert_true(offset - symbol.file_offset < symbol.size);
    return symbol.name;
}

static void expect_name(struct aux_binary *binary, uint64_t offset, const char *name)
{
    assert_string_equal(name_at(binary, offset), name);
    aux_binary_destroy(binary);
}

static void finds_by_path(void **state)
{
    (void)state;
    lay_out("full:root/lib/a.so");
    expect_found(open_binary("full", ID, NULL), "full");
    expect_found(open_binary("full (deleted)", "", NULL), "full");
    expect_found(open_binary("/lib/a.so", ID, "root"), "root/lib/a.so");
    expect_found(open_binary("/lib/a.so (deleted)", "", "root"), "root/lib/a.so");
    expect_problem(open_binary("/lib/b.so", ID, "root"), AUX_BINARY_MISSING, "not found under root",
                   "perf archive");
}

static void leaves_symfs_only_for_a_matching_id(void **state)
{
    (void)state;
    lay_out("");
    expect_found(open_binary("full", ID, "root"), "full");
    expect_problem(open_binary("other", ID, "root"), AUX_BINARY_MISMATCHED,
                   "not found under root, and other is another build", "--symfs");
    expect_problem(open_binary("full", "", "root"), AUX_BINARY_MISSING, "not found", "--symfs");
}

static void finds_in_the_cache(void **state)
{
    (void)state;
    lay_out("full:cache/" ID_PATH "/elf other:root/a.so");
    expect_found(open_binary("/a.so", ID, "root"), "cache/" ID_PATH "/elf");
    lay_out("full:cache/" ID_PATH);
    expect_found(open_binary("/a.so", ID, NULL), "cache/" ID_PATH);
    lay_out("full:root/.debug/" ID_PATH "/elf");
    expect_found(open_binary("/a.so", ID, "root"), "root/.debug/" ID_PATH "/elf");
    lay_out("full:cache/" ID_PATH "/vdso");
    expect_found(open_binary("[vdso]", ID, NULL), "cache/" ID_PATH "/vdso");
    expect_found(open_binary("[vdso32]", ID, NULL), "cache/" ID_PATH "/vdso");
    expect_problem(open_binary("/a.so", ID, NULL), AUX_BINARY_MISSING, "not found", "--symfs");
}

static void refuses_another_build(void **state)
{
    (void)state;
    lay_out("library.c:root/other");
    expect_problem(open_binary("other", ID, NULL), AUX_BINARY_MISMATCHED, OTHER_ID, ID);
    expect_problem(open_binary("no_id", ID, NULL), AUX_BINARY_MISMATCHED, "no build id", ID);
    expect_problem(open_binary("/other", ID, "root"), AUX_BINARY_MISMATCHED, "no build id", ID);
    lay_out("other:cache/" ID_PATH "/elf");
    expect_problem(open_binary("/a.so", ID, NULL), AUX_BINARY_MISMATCHED, OTHER_ID, "--symfs");
}

static void compares_ids_as_perf_records_them(void **state)
{
    (void)state;
    shell(LINK "library.c -o short_id -Wl,--build-id=0x0123456789abcdef");
    expect_found(open_binary("short_id", "0123456789abcdef000000000000000000000000", NULL),
                 "short_id");
    shell(LINK "library.c -o long_id -Wl,--build-id=0x" ID "22334455");
    expect_found(open_binary("long_id", ID, NULL), "long_id");
}

static void explains_files_that_hold_no_code(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"fifo", "not a regular file"}, {"/dev/null", "not a regular file"},
        {"folder", "a directory"},      {"empty", "is empty"},
        {"loop", "symbolic links"},     {"cut_header", "truncated"},
        {"cut_table", "truncated"},     {"cut_code", "truncated"},
        {"debug", "no code"},
    };
    lay_out("");
    shell("mkfifo fifo && mkdir folder && touch empty && ln -s loop loop && "
          "head -c 20 full > cut_header && head -c 100 full > cut_table && "
          "head -c 4100 full > cut_code");
    for (size_t i = 0; i < AUX_COUNT(cases); i++)
        expect_problem(open_binary(cases[i][0], ID, NULL), AUX_BINARY_MISSING, cases[i][1],
                       "--symfs");

    char endless[10000] = "";
    memset(endless, '/', sizeof endless - 1);
    expect_problem(open_binary(endless, ID, "root"), AUX_BINARY_MISSING, "not found", "--symfs");
}

static void knows_what_no_file_backs(void **state)
{
    (void)state;
    static const char *const names[] = {"//anon",
                                        "[heap]",
                                        "[stack:12]",
                                        "[anon:v8]",
                                        "/dev/zero (deleted)",
                                        "/anon_hugepage (deleted)",
                                        "/memfd:jit (deleted)",
                                        "/SYSV00000000 (deleted)",
                                        ""};
    for (size_t i = 0; i < AUX_COUNT(names); i++)
        expect_problem(open_binary(names[i], "", NULL), AUX_BINARY_ANONYMOUS, "no file", "JIT");
}

static void uses_our_own_vdso(void **state)
{
    (void)state;
    if (!getauxval(AT_SYSINFO_EHDR))
        skip();
    lay_out("");
    struct aux_binary *binary = open_binary("[vdso]", "", NULL);
    const struct aux_binary_file *file = aux_binary_file(binary);
    assert_int_equal(file->status, AUX_BINARY_FOUND);
    write_file("vdso", file->bytes.data, file->bytes.size);
    expect_name(binary, offset_of("vdso", "__vdso_clock_gettime@.*"), "__vdso_clock_gettime");

    const char *id = output_of("LC_ALL=C readelf -n vdso | sed -n 's/.*Build ID: //p'");
    expect_found(open_binary("[vdso]", id, "root"), "[vdso]");
    expect_problem(open_binary("[vdso]", ID, NULL), AUX_BINARY_MISMATCHED, id, "perf archive");
    expect_problem(open_binary("[vdso32]", "", NULL), AUX_BINARY_MISSING, "not found", "--symfs");
}

static void lists_executable_segments(void **state)
{
    (void)state;
    shell("as shapes.s -o shapes.o && ld -e first -Ttext=0x500000 shapes.o -o program");
    struct aux_load_segments segments = {0};
    struct aux_binary *binary = open_binary("program", "", NULL);
    assert_null(aux_binary_segments(binary, &segments));
    const struct aux_load_segment text = {0x500000, offset_of("program", "first"), 160};
    assert_int_equal(segments.count, 1);
    assert_memory_equal(segments.items, &text, sizeof text);
    expect_name(binary, text.file_offset, "first");

    binary = open_binary("shapes.s", "", NULL);
    assert_null(aux_binary_segments(binary, &segments));
    const struct aux_load_segment flat = {.size = strlen(shapes_source)};
    assert_int_equal(segments.count, 2);
    assert_memory_equal(&segments.items[1], &flat, sizeof flat);
    expect_name(binary, 0, "(none)");

    binary = open_binary("shapes.o", "", NULL);
    struct aux_error *error = aux_binary_segments(binary, &segments);
    assert_non_null(strstr(error->message, "no executable segment"));
    aux_error_destroy(error);
    expect_name(binary, offset_of("shapes.o", "outer"), "outer");
    free(segments.items);
}

static void bounds_symbols_and_chooses_among_aliases(void **state)
{
    (void)state;
    static const struct {
        unsigned offset;
        const char *name;
    } expected[] = {
        {3, "first"},         {4, "(none)"},  {16, "sizeless"},      {31, "sizeless"},
        {32, "label"},        {47, "label"},  {48, "outer"},         {52, "inner"},
        {56, "outer"},        {64, "own"},    {80, "__global"},      {96, "plain"},
        {112, "the_longest"}, {128, "sized"}, {144, "ns::get<int>"}, {160, "(none)"},
    };
    shell("as shapes.s -o shapes.o && ld -shared shapes.o -o shapes");
    const uint64_t first = offset_of("shapes", "first");
    struct aux_binary *binary = open_binary("shapes", "", NULL);
    for (size_t i = 0; i < AUX_COUNT(expected); i++)
        assert_string_equal(name_at(binary, first + expected[i].offset), expected[i].name);
    expect_name(binary, first - 1, "(none)");
}

static void check_stubs(const char *flags)
{
    static const char *const stubs[][2] = {
        {"imported@plt", "imported@plt"},
        {"pointed_at@plt", "pointed_at@plt"},
        {"_ZN5shape4areaEv@plt", "shape::area@plt"},
        {".ABS.*@plt", "chosen_at_load@plt"},
    };
    shell(LINK "library.c -o stubs %s", flags);
    struct aux_binary *binary = open_binary("stubs", "", NULL);
    for (size_t i = 0; i < AUX_COUNT(stubs); i++) {
        const uint64_t offset = offset_of("stubs", stubs[i][0]);
        struct aux_symbol symbol;
        assert_true(aux_binary_symbol(binary, offset + 7, &symbol));
        assert_string_equal(symbol.name, stubs[i][1]);
        assert_int_equal(symbol.file_offset, offset);
    }
    const char *plt = output_of("objdump -h stubs | awk '$2 == \".plt\" { print $6 }'");
    expect_name(binary, strtoull(plt, NULL, 16), ".plt");
}

static void names_plt_stubs(void **state)
{
    (void)state;
    check_stubs("-m64");
    check_stubs("-m64 -Wl,-z,now -Wl,-Ttext-segment=0x700000");
    check_stubs("-m64 -fcf-protection -Wl,-z,ibtplt");
    check_stubs("-m32");
    check_stubs("-m32 -fcf-protection -Wl,-z,ibtplt");

    const uint64_t offset = offset_of("stripped", ".ABS.*@plt");
    char name[64];
    snprintf(name, sizeof name, "offset_0x%x@plt", (unsigned)offset);
    expect_name(open_binary("stripped", "", NULL), offset, name);
}

/* Links `code`, and an ifunc after it, as the library "arm". */
static struct aux_binary *link_arm_stubs(const char *triplet, const char *code, const char *flags)
{
    shell("echo '%s; .type chosen, %%gnu_indirect_function; chosen: nop' | %s-as -o arm.o && "
          "%s-ld -shared %s arm.o -o arm",
          code, triplet, triplet, flags);
    return open_binary("arm", "", NULL);
}

static uint64_t arm_offset_of(const char *triplet, const char *label)
{
    char command[256];
    snprintf(command, sizeof command,
             "%s-objdump -dF arm | sed -n 's/.* <%s> (File Offset: \\(.*\\)):$/\\1/p'", triplet,
             label);
    return strtoull(output_of(command), NULL, 16);
}

static void check_arm_stubs(const char *triplet, const char *code, const char *flags)
{
    struct aux_binary *binary = link_arm_stubs(triplet, code, flags);
    static const char *const names[] = {"first@plt", "second@plt"};
    for (size_t i = 0; i < AUX_COUNT(names); i++) {
        const uint64_t offset = arm_offset_of(triplet, names[i]);
        struct aux_symbol symbol;
        assert_true(aux_binary_symbol(binary, offset + 11, &symbol));
        assert_string_equal(symbol.name, names[i]);
        assert_int_equal(symbol.file_offset, offset);
    }
    expect_name(binary, arm_offset_of(triplet, "start") - 1, "chosen@plt");
}

static void names_arm_stubs(void **state)
{
    (void)state;
    const char *const a64 = "start: bl first; b second; bl chosen";
    check_arm_stubs("aarch64-linux-gnu", a64, "");
    check_arm_stubs("aarch64-linux-gnu", a64, "-z pac-plt -Ttext-segment=0x7000000000");
    const char *const t32 =
        ".syntax unified; .arch armv7-a; .thumb; start: bl first; b.w second; bl chosen";
    check_arm_stubs("arm-linux-gnueabihf", t32, "");
    check_arm_stubs("arm-linux-gnueabihf", t32, "--long-plt");
}

static void tells_a32_from_t32(void **state)
{
    (void)state;
    const char *const triplet = "arm-linux-gnueabihf";
    struct aux_binary *binary =
        link_arm_stubs(triplet,
                       ".arch armv7-a; .globl wide, narrow; .type wide, %function; wide: nop; "
                       ".thumb; nop; nop; .arm; nop; "
                       ".thumb; .thumb_func; narrow: nop; nop; .word 0; nop",
                       "");
    const uint64_t wide = arm_offset_of(triplet, "wide");
    static const bool is_thumb[] = {false, true, false, true};
    for (size_t i = 0; i < AUX_COUNT(is_thumb); i++) {
        assert_int_equal(aux_binary_is_thumb(binary, wide + 4 * i), is_thumb[i]);
        assert_string_equal(name_at(binary, wide + 4 * i), i < 3 ? "wide" : "narrow");
    }
    expect_name(binary, wide + 16, "narrow");

    shell("%s-objcopy --strip-all arm arm-stripped", triplet);
    binary = open_binary("arm-stripped", "", NULL);
    assert_false(aux_binary_is_thumb(binary, wide));
    assert_true(aux_binary_is_thumb(binary, wide + 12));
    aux_binary_destroy(binary);
}

static void links_an_a64_module(void **state)
{
    (void)state;
    shell("echo '.globl back, on; back: bl on; b back; bl apart; on: ret; .section .init.text; "
          "apart:' | "
          "aarch64-linux-gnu-as -o module.ko && aarch64-linux-gnu-ld module.ko -e 0 -o linked && "
          "aarch64-linux-gnu-objcopy -O binary -j .text linked linked.bin");
    struct aux_bytes file, linked;
    assert_null(aux_file_map("module.ko", &file));
    assert_null(aux_file_map("linked.bin", &linked));
    const struct aux_bytes code = aux_module_link(file, 0xffff800001000000, NULL);
    assert_int_equal(code.size, 16);
    assert_memory_equal(code.data, linked.data, 8);
    assert_int_equal(aux_load_le(code.data + 8, 4), UINT32_MAX);
    aux_file_unmap(code);
    aux_file_unmap(linked);
    aux_file_unmap(file);
}

static void names_stubs_with_absolute_slots(void **state)
{
    (void)state;
    shell(LINK "-m32 library.c -o library32 && "
               "echo 'void exported(void); void _start(void) { exported(); }' | "
               "cc -m32 -fno-pic -no-pie -nostdlib -xc - -xnone library32 -o program32 "
               "-Wl,--allow-shlib-undefined");
    expect_name(open_binary("program32", "", NULL), offset_of("program32", "exported@plt"),
                "exported@plt");
}

static void reads_separate_debug_files(void **state)
{
    (void)state;
    static const char *const layouts[] = {
        "stripped:root/lib/a.so debug:root/usr/lib/debug/" ID_PATH ".debug",
        "stripped:root/lib/a.so debug:root/usr/lib/debug/lib/a.so.debug",
        "stripped:root/lib/a.so debug:cache/" ID_PATH "/debug",
        "stripped:root/lib/a.so full:root/.debug/" ID_PATH "/elf",
        "linked:root/lib/a.so debug:root/lib/debug",
        "linked:root/lib/a.so debug:root/lib/.debug/debug other:root/lib/debug",
        "linked:root/lib/a.so debug:root/usr/lib/debug/lib/debug",
    };
    shell("objcopy --add-gnu-debuglink=debug stripped linked");
    const uint64_t offset = offset_of("full", "private_function");
    for (size_t i = 0; i < AUX_COUNT(layouts); i++) {
        lay_out(layouts[i]);
        expect_name(open_binary("/lib/a.so", "", "root"), offset, "private_function");
    }
    lay_out("linked:root/a.so other:root/debug other:root/usr/lib/debug/" ID_PATH ".debug");
    expect_name(open_binary("/a.so", ID, "root"), offset, "(none)");
    expect_name(open_binary("/a.so", ID, "root"), offset_of("full", "exported"), "exported");
}

static void checks_a_debuglink_by_its_crc(void **state)
{
    (void)state;
    shell("objcopy --only-keep-debug no_id no_id.debug && "
          "objcopy --strip-all --add-gnu-debuglink=no_id.debug no_id no_id.stripped");
    const uint64_t offset = offset_of("no_id", "private_function");
    expect_name(open_binary("no_id.stripped", "", NULL), offset, "private_function");
    shell("echo >> no_id.debug");
    expect_name(open_binary("no_id.stripped", "", NULL), offset, "(none)");
}

static void demangles(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"_ZNKSt6vectorIiSaIiEE4sizeEv", "std::vector<int, std::allocator<int> >::size"},
        {"_Znwm@@GLIBCXX_3.4", "operator new@@GLIBCXX_3.4"},
        {"_ZN4core3ptr13drop_in_place17h0123456789abcdefE", "core::ptr::drop_in_place"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
    };
    char buffer[AUX_DEMANGLED_MAX];
    for (size_t i = 0; i < AUX_COUNT(names); i++) {
        assert_true(aux_demangle(names[i][0], buffer));
        assert_string_equal(buffer, names[i][1]);
    }
    assert_false(aux_demangle("main", buffer));
    assert_false(aux_demangle("_Zero", buffer));
}

static void gives_up_on_a_name_that_explodes(void **state)
{
    (void)state;
    /* Each template argument holds the one before it twice. */
    char name[512] = "_Z1fI1aIiE", buffer[AUX_DEMANGLED_MAX];
    size_t length = strlen(name);
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
        snprintf(name + length, sizeof name - length, "S0_IS%c_S%c_EEvv", *digit, *digit);
        length = strlen(name) - strlen("Evv");
        if (*digit == '3')
            assert_true(aux_demangle(name, buffer));
    }
    assert_false(aux_demangle(name, buffer));
}

struct race {
    struct aux_binary *binary;
    uint64_t offset;
    struct aux_symbol symbols[4];
};

static void look_up(void *self, unsigned worker)
{
    struct race *race = self;
    aux_binary_symbol(race->binary, race->offset, &race->symbols[worker]);
}

static void threads_share_one_result(void **state)
{
    (void)state;
    const uint64_t offset = offset_of("full", "_ZN5shape4areaEv@plt");
    for (int round = 0; round < 50; round++) {
        struct race race = {.binary = open_binary("full", ID, NULL), .offset = offset};
        aux_pool_run(AUX_COUNT(race.symbols), look_up, &race);
        for (size_t i = 0; i < AUX_COUNT(race.symbols); i++)
            assert_ptr_equal(race.symbols[i].name, name_at(race.binary, offset));
        expect_name(race.binary, offset, "shape::area@plt");
    }
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return *seed >> 33;
}

/* Returns whether the file was still usable. */
static bool read_damaged_file(void)
{
    struct aux_binary *binary = open_binary("damaged", "", NULL);
    const struct aux_binary_file *file = aux_binary_file(binary);
    const bool found = file->status == AUX_BINARY_FOUND;
    assert_true(found || strstr(file->problem, "damaged"));

    struct aux_load_segments segments = {0};
    aux_error_destroy(aux_binary_segments(binary, &segments));
    AUX_EACH (segment, &segments) {
        assert_true(segment->size <= file->bytes.size);
        assert_true(segment->file_offset <= file->bytes.size - segment->size);
    }
    for (uint64_t offset = 0; offset < file->bytes.size; offset += 8)
        assert_true(strlen(name_at(binary, offset)) > 0);
    free(segments.items);
    aux_binary_destroy(binary);
    return found;
}

static void survives_cuts_and_flips(void **state)
{
    (void)state;
    enum {
        ROUNDS = 2000
    };
    shell(LINK "library.c -o dense -Wl,-z,noseparate-code,-z,norelro");
    struct aux_bytes sound;
    assert_null(aux_file_map("dense", &sound));
    uint8_t *copy = test_malloc(sound.size);
    uint64_t seed = 1;
    unsigned usable = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        memcpy(copy, sound.data, sound.size);
        for (unsigned flip = 0; flip <= round % 32; flip++) {
            const size_t at = next_random(&seed) % sound.size;
            copy[at] = (uint8_t)next_random(&seed);
        }
        write_file("damaged", copy, round % 5 ? sound.size : next_random(&seed) % sound.size);
        usable += read_damaged_file();
    }
    assert_in_range(usable, 1, ROUNDS - 1);
    test_free(copy);
    aux_file_unmap(sound);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_by_path),
        cmocka_unit_test(leaves_symfs_only_for_a_matching_id),
        cmocka_unit_test(finds_in_the_cache),
        cmocka_unit_test(refuses_another_build),
        cmocka_unit_test(compares_ids_as_perf_records_them),
        cmocka_unit_test(explains_files_that_hold_no_code),
        cmocka_unit_test(knows_what_no_file_backs),
        cmocka_unit_test(uses_our_own_vdso),
        cmocka_unit_test(lists_executable_segments),
        cmocka_unit_test(bounds_symbols_and_chooses_among_aliases),
        cmocka_unit_test(names_plt_stubs),
        cmocka_unit_test(names_arm_stubs),
        cmocka_unit_test(tells_a32_from_t32),
        cmocka_unit_test(links_an_a64_module),
        cmocka_unit_test(names_stubs_with_absolute_slots),
        cmocka_unit_test(reads_separate_debug_files),
        cmocka_unit_test(checks_a_debuglink_by_its_crc),
        cmocka_unit_test(demangles),
        cmocka_unit_test(gives_up_on_a_name_that_explodes),
        cmocka_unit_test(threads_share_one_result),
        cmocka_unit_test(survives_cuts_and_flips),
    };
    return cmocka_run_group_tests(tests, build_fixtures, remove_fixtures);
}
