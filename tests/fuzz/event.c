/*
 * The languages of -e, --filter and --trigger, planned for both units on made-up PMUs. Nothing is
 * opened or run. Fields: a byte of options, the events, the filters, the trigger.
 */
#include "fuzz.h"

#include "record/plan.h"
#include "record/request.h"
#include "record/software_event.h"
#include "record/tracepoint.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PER_THREAD = 1 << 0,
    ALL_CPUS = 1 << 1,
    SNAPSHOT = 1 << 2,
    AUX_SAMPLE = 1 << 3,
    SMALL_RING = 1 << 4,
};

#define PT "bus/event_source/devices/intel_pt/"
#define ETM "bus/event_source/devices/cs_etm/"
#define SPE "bus/event_source/devices/arm_spe_0/"
#define CPU "bus/event_source/devices/cpu/"

static const char *const SYSFS[][2] = {
    {"kallsyms", "1000 T schedule\n1040 t twice\n1080 t twice\t[ext4]\n10c0 T last"},
    {"devices/system/cpu/online", "0"},
    {"kernel/tracing/events/sched/sched_switch/id", "300"},
    {"kernel/tracing/events/sched/sched_switch/format", "name: sched_switch"},
    {"bus/event_source/devices/intel_bts/type", "101"},
    {PT "type", "100"},
    {PT "nr_addr_filters", "4"},
    {PT "format/pt", "config:0"},
    {PT "format/cyc", "config:1"},
    {PT "format/tsc", "config:10"},
    {PT "format/ptw", "config:12"},
    {PT "format/mtc_period", "config:14-17"},
    {PT "format/psb_period", "config:24-27"},
    {PT "caps/mtc_periods", "249"},
    {PT "caps/psb_periods", "3f"},
    {PT "caps/ptwrite", "0"},
    {ETM "type", "102"},
    {ETM "nr_addr_filters", "8"},
    {ETM "sinks/tmc_etr0", "0x2a7f3c11"},
    {ETM "format/contextid2", "config:15"},
    {ETM "format/timestamp", "config:28"},
    {ETM "format/retstack", "config:29"},
    {ETM "cpu0/trcidr/trcidr0", "0x28000ea1"},
    {ETM "cpu0/trcidr/trcidr2", "0x488"},
    {SPE "type", "103"},
    {SPE "format/pa_enable", "config:1"},
    {SPE "format/event_filter", "config1:0-63"},
    {SPE "format/inv_event_filter", "config3:0-63"},
    {SPE "format/min_latency", "config2:0-11"},
    {CPU "type", "4"},
    {CPU "format/event", "config:0-7,32-35"},
    {CPU "format/umask", "config:8-15"},
    {CPU "events/loads", "event=0xcd,umask=0x1"},
    {CPU "events/open", "event=?,umask"},
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void make_sysfs(void)
{
    for (size_t i = 0; i < AUX_COUNT(SYSFS); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "sys/%s", SYSFS[i][0]);
        require(fuzz_succeeds(aux_make_parents(path)));
        fuzz_file(path, (struct aux_bytes){(const uint8_t *)SYSFS[i][1], strlen(SYSFS[i][1])});
    }
    setenv("SYSFS_PATH", "sys", true);
    setenv("PROCFS_PATH", "sys", true);
}

/* All of the file is code, and one string table serves the sections and the symbols. */
static void make_program(void)
{
    static const struct {
        const char *name;
        uint8_t type;
    } functions[] = {{"main", STT_FUNC},  {"twice", STT_FUNC},      {"twice", STT_FUNC},
                     {"_Z1fv", STT_FUNC}, {"picks", STT_GNU_IFUNC}, {"old@V1", STT_FUNC}};
    struct file {
        Elf64_Ehdr header;
        Elf64_Phdr code;
        Elf64_Shdr sections[3];
        Elf64_Sym symbols[1 + AUX_COUNT(functions)];
        char names[2 + AUX_COUNT(functions)][8];
    } file = {
        .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_type = ET_EXEC,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(struct file, code),
                   .e_shoff = offsetof(struct file, sections),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 1,
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 2},
        .code = {PT_LOAD, PF_R | PF_X, .p_filesz = sizeof file, .p_memsz = sizeof file},
        .sections = {[1] = {sizeof *file.names, SHT_SYMTAB,
                            .sh_offset = offsetof(struct file, symbols),
                            .sh_size = sizeof file.symbols, .sh_link = 2,
                            .sh_entsize = sizeof(Elf64_Sym)},
                     [2] = {0, SHT_STRTAB, .sh_offset = offsetof(struct file, names),
                            .sh_size = sizeof file.names}},
        .names = {"", ".symtab"},
    };
    for (uint32_t i = 0; i < AUX_COUNT(functions); i++) {
        snprintf(file.names[2 + i], sizeof *file.names, "%s", functions[i].name);
        file.symbols[1 + i] = (Elf64_Sym){
            .st_name = (2 + i) * sizeof *file.names,
            .st_info = (uint8_t)ELF64_ST_INFO(i % 2 ? STB_LOCAL : STB_GLOBAL, functions[i].type),
            .st_shndx = 1,
            .st_value = 0x40 + 0x10 * i,
            .st_size = 0x10};
    }
    const struct aux_bytes bytes = {(const uint8_t *)&file, sizeof file};
    require(chmod(fuzz_file("program", bytes), 0700) == 0);
    fuzz_file("a,b", bytes);
    require(symlink("a,b", "link") == 0 || errno == EEXIST);
}

/* What perf_event_open(2) demands of groups. */
static void check_groups(const struct aux_plan *plan)
{
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct aux_planned_event *event = &plan->events.items[i];
        const struct perf_event_attr *attr = &event->attr;
        require(event->leader <= i && plan->events.items[event->leader].leader == event->leader);
        if (event->leader != i)
            require(!attr->pinned && !attr->exclusive && !attr->disabled);
        if (attr->aux_sample_size || attr->aux_output)
            require(plan->tracer && i && !event->leader);
    }
}

static void plan_hardware(const struct aux_unit_request *request)
{
    struct aux_plan plan = {0};
    struct aux_text bytes = {0};
    if (fuzz_succeeds(aux_plan_init(&plan, request))) {
        check_groups(&plan);
        if (plan.tracer)
            plan.tracer->describe(&plan, &(struct aux_timebase){0}, &bytes);
        aux_put_tracing_data(&bytes, &plan);
    }
    aux_text_deinit(&bytes);
    aux_plan_deinit(&plan);
}

static bool drop_packets(void *self, struct aux_bytes packets)
{
    (void)self;
    require(packets.size <= AUX_ENCODER_BATCH);
    return true;
}

static void plan_software(const struct aux_unit_request *request,
                          const struct aux_software_model *model)
{
    static const struct aux_step steps[] = {{{500, 2000, AUX_STEP_CALL, 0}, 0x8000},
                                            {{1, 4, AUX_STEP_IF_TAKEN, 0}, 0x8010},
                                            {{2, 8, AUX_STEP_RETURN, 0}, 0x1000 + 2000}};
    struct aux_software_event event = {0};
    if (fuzz_succeeds(aux_software_event_init(&event, model, request, 1))) {
        struct aux_encoder *encoder =
            model->create_encoder(&event, (struct aux_packet_output){drop_packets, NULL});
        encoder->type->begin(encoder, 0x1000, 1);
        encoder->type->run(encoder, steps, AUX_COUNT(steps));
        encoder->type->flush(encoder, true);
        free(encoder);
    }
    aux_software_event_deinit(&event);
}

/* The form that goes to the kernel and into the recording must mean what was asked for. */
static void check_written_form(const struct aux_address_filters *filters)
{
    if (!filters->count || aux_address_filters_unwritable_path(filters))
        return;
    struct aux_text text = {0};
    aux_address_filters_format(filters, &text);
    struct aux_address_filters again;
    require(fuzz_succeeds(aux_address_filters_init(&again, aux_text_string(&text), NULL)) &&
            again.count == filters->count);
    for (size_t i = 0; i < again.count; i++) {
        const struct aux_code_range a = filters->items[i].range, b = again.items[i].range;
        require(a.start == b.start && a.size == b.size &&
                (a.path && b.path ? strcmp(a.path, b.path) == 0 : a.path == b.path));
    }
    aux_address_filters_deinit(&again);
    aux_text_deinit(&text);
}

static void plan_all(const struct aux_record_options *options)
{
    struct aux_arena arena = {0};
    struct aux_unit_request request = {0};
    if (fuzz_succeeds(aux_unit_request_init(&request, options, &arena))) {
        check_written_form(&request.filters);
        plan_hardware(&request);
        plan_software(&request, &aux_x86_64_model);
        plan_software(&request, &aux_aarch64_model);
    }
    aux_unit_request_deinit(&request);
    aux_arena_deinit(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool ready;
    if (!ready) {
        make_sysfs();
        make_program();
        ready = true;
    }

    struct aux_bytes input = {data, size};
    const struct aux_bytes first = fuzz_field(&input);
    const unsigned flags = first.size ? *first.data : 0;
    char *events = fuzz_string(&input);
    char *filter = fuzz_string(&input);
    char *trigger = fuzz_string(&input);
    const char *lists[] = {events};
    plan_all(&(struct aux_record_options){
        .target = {.command = (char *[]){"./program", NULL},
                   .per_thread = flags & PER_THREAD,
                   .all_cpus = flags & ALL_CPUS},
        .events = {lists, *events != '\0', 1},
        .filter = *filter ? filter : NULL,
        .aux_size = flags & SMALL_RING ? 4096 : 0,
        .snapshot = {.enabled = flags & SNAPSHOT, .trigger = *trigger ? trigger : NULL},
        .aux_sample_size = flags & AUX_SAMPLE ? 4096 : 0,
    });
    free(events);
    free(filter);
    free(trigger);
    return 0;
}
