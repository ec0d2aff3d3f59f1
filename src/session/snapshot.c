#include "session/snapshot.h"

#include "data/ini.h"
#include "decode/etm/board.h"
#include "decode/etm/coresight.h"
#include "decode/etm/frame.h"
#include "session/session.h"

#include <errno.h>
#include <strings.h>

enum {
    MOST_INI_BYTES = 8 << 20, /* In all the files. */
    MOST_DEVICES = 2048,
    MOST_DUMPS = 8192,
    MOST_IDLE_PAIRS = 8, /* That are named. */
};

struct device {
    struct aux_ini ini;
    const char *name;
    const char *type; /* May be empty. */
    int32_t cpu;      /* Cores are numbered in the order of the list. -1 for any other device. */
    const struct device *core;    /* That it traces, or NULL. */
    const struct aux_queue *ring; /* The latest that it is found to write to, or NULL. */
    struct aux_etm_source source; /* Has no name until it is needed. */
};

struct snapshot {
    struct aux_session *session;
    struct aux_etm_board *board;
    struct aux_ini index, trace;
    AUX_VEC(struct device) devices;
    AUX_VEC(struct device *) by_name; /* Whatever the letter case. */
    int32_t core_count;
    size_t dump_count, ini_bytes;
};

static struct aux_error *too_large(const struct snapshot *snapshot, int limit, const char *what)
{
    return aux_error_create(AUX_ERROR_UNSUPPORTED,
                            "%s has more than %d %s; save a snapshot of fewer cores",
                            snapshot->session->folder->name, limit, what);
}

static struct aux_error *read_ini(struct snapshot *snapshot, const char *name, struct aux_ini *ini)
{
    struct aux_folder *folder = snapshot->session->folder;
    struct aux_bytes text;
    AUX_TRY(aux_folder_read(folder, name, &text));
    snapshot->ini_bytes += text.size;
    if (snapshot->ini_bytes > MOST_INI_BYTES)
        return too_large(snapshot, MOST_INI_BYTES >> 20, "MB of .ini files");
    struct aux_text title = {0};
    aux_text_printf(&title, "%s in %s", name, folder->name);
    struct aux_error *error =
        title.failed ? aux_error_memory() : aux_ini_parse(ini, aux_text_string(&title), text);
    aux_text_deinit(&title);
    return error;
}

static bool is_in(const struct aux_ini_entry *entry, const char *section)
{
    return strcasecmp(entry->section, section) == 0;
}

static bool list_has(const char *list, const char *name)
{
    for (char item[AUX_INI_LINE]; aux_ini_next_item(&list, item);)
        if (strcasecmp(item, name) == 0)
            return true;
    return false;
}

/* A dump that is missing costs only the code in it. */
static struct aux_error *read_dump_file(struct aux_session *session, struct aux_memory_dump *dump)
{
    struct aux_error *error = aux_folder_read(session->folder, dump->name, &dump->file);
    if (!error || error->errnum != ENOENT)
        return error;
    aux_error_destroy(error);
    AUX_TRY_ALLOC(
        aux_queues_note(&session->queues, "the memory dump %s is not in the snapshot", dump->name));
    return NULL;
}

/* `ini` has the entries of one section. */
static struct aux_error *load_dump(struct snapshot *snapshot, const struct aux_ini *ini,
                                   int32_t cpu)
{
    if (snapshot->dump_count++ == MOST_DUMPS)
        return too_large(snapshot, MOST_DUMPS, "memory dumps");
    const char *section = ini->entries.items->section;
    const struct aux_ini_entry *file, *address;
    AUX_TRY(aux_ini_require(ini, section, "file", &file));
    AUX_TRY(aux_ini_require(ini, section, "address", &address));
    struct aux_memory_dump dump = {.name = file->value, .cpu = cpu};
    AUX_TRY(aux_ini_number(ini, address, &dump.address));
    AUX_TRY(aux_ini_number(ini, aux_ini_find(ini, section, "length"), &dump.size));
    AUX_TRY(aux_ini_number(ini, aux_ini_find(ini, section, "offset"), &dump.file_offset));
    AUX_TRY(read_dump_file(snapshot->session, &dump));
    if (!dump.size)
        dump.size = dump.file.size - AUX_MIN(dump.file_offset, dump.file.size);
    return aux_machine_load_dump(&snapshot->session->machine, &dump);
}

/* Two sections may have one name. */
static struct aux_error *load_dumps(struct snapshot *snapshot, const struct device *device)
{
    const struct aux_ini *ini = &device->ini;
    struct aux_ini section = {.name = ini->name, .entries.items = ini->entries.items};
    AUX_EACH (entry, &ini->entries) {
        section.entries.count++;
        if (entry != &AUX_LAST(&ini->entries) && entry[1].section_line == entry->section_line)
            continue;
        if (!strncasecmp(entry->section, "dump", strlen("dump")))
            AUX_TRY(load_dump(snapshot, &section, device->cpu));
        section.entries.items = entry + 1;
        section.entries.count = 0;
    }
    return NULL;
}

static struct aux_error *read_device(struct snapshot *snapshot, const struct aux_ini_entry *file)
{
    if (!*file->value)
        return aux_error_create(AUX_ERROR_INPUT, "%s, line %u: %s= names no file",
                                snapshot->index.name, file->line, file->key);
    if (snapshot->devices.count == MOST_DEVICES)
        return too_large(snapshot, MOST_DEVICES, "devices");
    AUX_TRY_ALLOC(AUX_PUSH(&snapshot->devices, (struct device){.cpu = -1}));
    struct device *device = &AUX_LAST(&snapshot->devices);
    AUX_TRY(read_ini(snapshot, file->value, &device->ini));
    const struct aux_ini_entry *name;
    AUX_TRY(aux_ini_require(&device->ini, "device", "name", &name));
    const struct aux_ini_entry *class = aux_ini_find(&device->ini, "device", "class");
    const struct aux_ini_entry *type = aux_ini_find(&device->ini, "device", "type");
    device->name = name->value;
    device->type = type ? type->value : "";
    if (class && strcasecmp(class->value, "core") == 0)
        device->cpu = snapshot->core_count++;
    AUX_TRY_ALLOC(device->cpu < 0 ||
                  aux_machine_add_core(&snapshot->session->machine, device->cpu));
    return load_dumps(snapshot, device);
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp((*(struct device *const *)a)->name, (*(struct device *const *)b)->name);
}

/* NULL if there is none. */
static struct device *device_named(const struct snapshot *snapshot, const char *name)
{
    const struct device *const wanted = &(struct device){.name = name};
    struct device *const *found = bsearch(&wanted, snapshot->by_name.items, snapshot->by_name.count,
                                          sizeof(struct device *), by_name);
    return found ? *found : NULL;
}

static struct aux_error *read_devices(struct snapshot *snapshot)
{
    AUX_EACH (entry, &snapshot->index.entries)
        if (is_in(entry, "device_list"))
            AUX_TRY(read_device(snapshot, entry));
    if (!snapshot->devices.count)
        return aux_error_create(AUX_ERROR_INPUT, "%s names no file in a [device_list] section",
                                snapshot->index.name);
    AUX_EACH (device, &snapshot->devices)
        AUX_TRY_ALLOC(AUX_PUSH(&snapshot->by_name, device));
    AUX_SORT(&snapshot->by_name, by_name);
    AUX_EACH (device, &snapshot->by_name)
        if (device != snapshot->by_name.items && !by_name(device - 1, device))
            return aux_error_create(AUX_ERROR_INPUT,
                                    "%s lists two devices that are named %s; rename one of them",
                                    snapshot->index.name, (*device)->name);
    return NULL;
}

/* Debuggers list cores and sources here that they have not saved. */
static void pair_cores(const struct snapshot *snapshot)
{
    AUX_EACH (entry, &snapshot->trace.entries) {
        const struct device *core =
            is_in(entry, "core_trace_sources") ? device_named(snapshot, entry->key) : NULL;
        if (!core || core->cpu < 0)
            continue;
        const char *list = entry->value;
        for (char name[AUX_INI_LINE]; aux_ini_next_item(&list, name);) {
            struct device *source = device_named(snapshot, name);
            if (source)
                source->core = core;
        }
    }
}

static struct aux_error *read_registers(const struct aux_ini *ini, struct aux_etm_source *source)
{
    AUX_EACH (entry, &ini->entries) {
        const enum aux_etm_register which = aux_etm_register_named(entry->key);
        if (!is_in(entry, "regs") || which == AUX_ETM_REGISTER_COUNT)
            continue;
        uint64_t value;
        AUX_TRY(aux_ini_number(ini, entry, &value));
        aux_etm_source_set(source, which, (uint32_t)value);
    }
    return NULL;
}

/* With a guess in place of any of these, the flow could be wrong and show no sign of it. */
static struct aux_error *check_registers(const struct aux_ini *ini,
                                         const struct aux_etm_source *source)
{
    const unsigned v4 = 1 << AUX_TRCCONFIGR | 1 << AUX_TRCIDR0 | 1 << AUX_TRCIDR2;
    const unsigned v3 = 1 << AUX_ETMCR | 1 << AUX_ETMCCER | 1 << AUX_ETMIDR;
    const unsigned needed[AUX_ETM_PROTOCOL_COUNT] = {
        [AUX_ETM_V4] = v4 | 1 << AUX_TRCIDR1,
        [AUX_ETM_ETE] = v4,
        [AUX_ETM_V3] = v3,
        [AUX_ETM_PTM] = v3,
    };
    const unsigned lacking = needed[source->protocol] & ~source->given;
    if (!lacking)
        return NULL;
    return aux_error_create(AUX_ERROR_INPUT, "%s lacks %s= in its [regs] section", ini->name,
                            aux_etm_register_name((enum aux_etm_register)__builtin_ctz(lacking)));
}

static bool has_flow(const struct aux_etm_source *source)
{
    return source->protocol != AUX_ETM_UNKNOWN && source->protocol != AUX_ETM_NO_FLOW;
}

static struct aux_error *check_place(const struct snapshot *snapshot, const struct aux_ini *ini,
                                     const struct aux_etm_source *source, const char *buffer)
{
    const struct aux_etm_board *board = snapshot->board;
    const bool framed = board->sinks.items[source->sink].framing != AUX_FRAMING_NONE;
    if (framed && !aux_is_source_id(source->id))
        return has_flow(source)
                   ? aux_error_create(AUX_ERROR_INPUT,
                                      "%s gives no trace id from 0x01 to 0x6f, in TRCTRACEIDR "
                                      "or ETMTRACEIDR, to find its trace by in %s",
                                      ini->name, buffer)
                   : NULL;
    const struct aux_etm_source *rival = framed
                                             ? aux_etm_source_of_id(board, source->sink, source->id)
                                             : aux_etm_source_of_sink(board, source->sink);
    if (!rival)
        return NULL;
    return aux_error_create(AUX_ERROR_INPUT, "%s puts both %s and %s in %s, %s",
                            snapshot->trace.name, rival->name, source->name, buffer,
                            framed ? "and they have the same trace id"
                                   : "which has no frames to tell them apart");
}

static struct aux_error *read_source(struct device *device)
{
    enum {
        FIRST_ETE = 0x47705a13 /* Its TRCDEVARCH. */
    };
    struct aux_etm_source *source = &device->source;
    *source = (struct aux_etm_source){.name = device->name,
                                      .type = device->type,
                                      .core = device->core ? device->core->type : NULL,
                                      .protocol = aux_etm_protocol_of_type(device->type),
                                      .cpu = device->core ? device->core->cpu : -1,
                                      .registers[AUX_TRCDEVARCH] = FIRST_ETE};
    AUX_TRY(read_registers(&device->ini, source));
    source->id = aux_etm_source_id(source);
    return check_registers(&device->ini, source);
}

static struct aux_error *add_source(struct snapshot *snapshot, struct device *device,
                                    const struct aux_queue *ring)
{
    if (!device->source.name)
        AUX_TRY(read_source(device));
    device->source.sink = (uint32_t)ring->index;
    AUX_TRY(check_place(snapshot, &device->ini, &device->source, ring->name));
    return aux_etm_board_add(snapshot->board, &device->source);
}

/* Where no section pairs them, every source writes to every buffer. */
static struct aux_error *add_sources(struct snapshot *snapshot, const struct aux_queue *ring)
{
    bool paired = false;
    AUX_EACH (entry, &snapshot->trace.entries) {
        if (!is_in(entry, "source_buffers"))
            continue;
        paired = true;
        struct device *device =
            list_has(entry->value, ring->name) ? device_named(snapshot, entry->key) : NULL;
        if (device)
            device->ring = ring;
    }
    AUX_EACH (device, &snapshot->devices)
        if (paired ? device->ring == ring
                   : aux_etm_protocol_of_type(device->type) != AUX_ETM_UNKNOWN)
            AUX_TRY(add_source(snapshot, device, ring));
    return NULL;
}

static struct aux_error *add_sink(struct snapshot *snapshot, const char *section)
{
    static const char *const formats[] = {
        [AUX_FRAMING_MEMORY] = "coresight",
        [AUX_FRAMING_DSTREAM] = "dstream_coresight",
        [AUX_FRAMING_NONE] = "source_data",
    };
    const struct aux_ini_entry *format;
    AUX_TRY(aux_ini_require(&snapshot->trace, section, "format", &format));
    for (enum aux_framing framing = 0; framing < AUX_COUNT(formats); framing++) {
        if (!formats[framing] || strcasecmp(formats[framing], format->value) != 0)
            continue;
        /* The format does not tell a port's frames from a sink's. */
        const struct aux_etm_sink sink = {framing, .may_be_port = framing == AUX_FRAMING_MEMORY};
        AUX_TRY_ALLOC(AUX_PUSH(&snapshot->board->sinks, sink));
        return NULL;
    }
    return aux_error_create(AUX_ERROR_UNSUPPORTED,
                            "%s, line %u: the format \"%s\" is none of coresight, "
                            "dstream_coresight and source_data",
                            snapshot->trace.name, format->line, format->value);
}

static struct aux_error *read_buffer(struct snapshot *snapshot, const char *section)
{
    struct aux_session *session = snapshot->session;
    const struct aux_ini_entry *name, *files;
    AUX_TRY(aux_ini_require(&snapshot->trace, section, "name", &name));
    AUX_TRY(aux_ini_require(&snapshot->trace, section, "file", &files));
    AUX_TRY(add_sink(snapshot, section));
    struct aux_queue *ring = aux_queues_add(&session->queues, -1, name->value);
    AUX_TRY_ALLOC(ring);
    const char *list = files->value;
    for (char file[AUX_INI_LINE]; aux_ini_next_item(&list, file);) {
        struct aux_bytes trace;
        AUX_TRY(aux_folder_read(session->folder, file, &trace));
        AUX_TRY_ALLOC(aux_queues_add_bare(&session->queues, ring, trace, AUX_NO_OFFSET));
    }
    return add_sources(snapshot, ring);
}

/* A name that is mistyped would otherwise show only as trace of an unknown source. */
static bool note_idle_pairs(const struct snapshot *snapshot)
{
    struct aux_queues *queues = &snapshot->session->queues;
    size_t count = 0;
    AUX_EACH (entry, &snapshot->trace.entries) {
        const struct device *device = device_named(snapshot, entry->key);
        if (is_in(entry, "source_buffers") && !(device && device->ring) &&
            count++ < MOST_IDLE_PAIRS &&
            !aux_queues_note(queues, "%s, line %u: no device is named %s, or no buffer is named %s",
                             snapshot->trace.name, entry->line, entry->key, entry->value))
            return false;
    }
    return count <= MOST_IDLE_PAIRS ||
           aux_queues_note(queues, "%s has %zu more such lines", snapshot->trace.name,
                           count - MOST_IDLE_PAIRS);
}

/* With one core, there is no other's code to mistake for its own. */
static bool note_lone_sources(const struct snapshot *snapshot)
{
    AUX_EACH (device, &snapshot->devices)
        if (snapshot->core_count > 1 && has_flow(&device->source) && !device->core &&
            !aux_queues_note(&snapshot->session->queues,
                             "%s gives %s no core in a [core_trace_sources] section, so it may be "
                             "decoded with the code of any",
                             snapshot->trace.name, device->name))
            return false;
    return true;
}

static struct aux_error *read_snapshot(struct snapshot *snapshot)
{
    AUX_TRY(read_ini(snapshot, "snapshot.ini", &snapshot->index));
    const struct aux_ini_entry *metadata, *buffers;
    AUX_TRY(aux_ini_require(&snapshot->index, "trace", "metadata", &metadata));
    AUX_TRY(read_ini(snapshot, metadata->value, &snapshot->trace));
    AUX_TRY(read_devices(snapshot));
    pair_cores(snapshot);

    AUX_TRY(aux_ini_require(&snapshot->trace, "trace_buffers", "buffers", &buffers));
    const char *list = buffers->value;
    for (char section[AUX_INI_LINE]; aux_ini_next_item(&list, section);)
        AUX_TRY(read_buffer(snapshot, section));
    AUX_TRY_ALLOC(note_idle_pairs(snapshot) && note_lone_sources(snapshot));
    AUX_EACH (image, &snapshot->session->options->images)
        AUX_TRY(aux_machine_load_image(&snapshot->session->machine, image->path, image->address));
    uint64_t frequency = 0;
    AUX_TRY(aux_ini_number(&snapshot->trace,
                           aux_ini_find(&snapshot->trace, "timestamp", "frequency"), &frequency));
    aux_etm_board_set_clock(snapshot->board, frequency);
    return NULL;
}

struct aux_error *aux_snapshot_open(struct aux_session *session)
{
    const struct aux_format_setup setup = {.ignore_clock = session->options->ignore_clock};
    struct snapshot snapshot = {.session = session, .board = aux_etm_board_create(&setup)};
    AUX_TRY_ALLOC(snapshot.board);
    session->decoder = &snapshot.board->decoder;
    session->decoder->per_cpu = true;
    session->has_trace_type = true;
    session->trace_type = aux_coresight_format.type;

    struct aux_error *error = read_snapshot(&snapshot);
    AUX_EACH (device, &snapshot.devices)
        aux_ini_deinit(&device->ini);
    free(snapshot.devices.items);
    free(snapshot.by_name.items);
    aux_ini_deinit(&snapshot.index);
    aux_ini_deinit(&snapshot.trace);
    return error;
}
