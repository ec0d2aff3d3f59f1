#include "session/snapshot.h"

#include "data/ini.h"
#include "decode/etm/board.h"
#include "decode/etm/coresight.h"
#include "decode/etm/frame.h"
#include "session/session.h"

#include <errno.h>
#include <strings.h>

struct device {
    struct aux_ini ini;
    const char *name;
    const char *type; /* May be empty. */
    int32_t cpu;      /* Cores are numbered in the order of the list. -1 for any other device. */
};

struct snapshot {
    struct aux_session *session;
    struct aux_etm_board *board;
    struct aux_ini index, trace;
    AUX_VEC(struct device) devices;
    int32_t core_count;
};

static struct aux_error *read_ini(struct aux_folder *folder, const char *name, struct aux_ini *ini)
{
    struct aux_bytes text;
    AUX_TRY(aux_folder_read(folder, name, &text));
    struct aux_text title = {0};
    aux_text_printf(&title, "%s in %s", name, folder->name);
    struct aux_error *error = aux_ini_parse(ini, aux_text_string(&title), text);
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

/* Whether a section such as [source_buffers] pairs the two. */
static bool pairs(const struct aux_ini *ini, const char *section, const char *key, const char *name)
{
    AUX_EACH (entry, &ini->entries)
        if (is_in(entry, section) && !strcasecmp(entry->key, key) && list_has(entry->value, name))
            return true;
    return false;
}

/* A dump that is missing costs only the code in it. */
static struct aux_error *load_dump(struct snapshot *snapshot, const struct device *core,
                                   const struct aux_ini_entry *file)
{
    const struct aux_ini *ini = &core->ini;
    struct aux_session *session = snapshot->session;
    const struct aux_ini_entry *address = aux_ini_find_beside(ini, file, "address");
    const struct aux_ini_entry *length = aux_ini_find_beside(ini, file, "length");
    if (!address)
        return aux_error_create(AUX_ERROR_INPUT, "%s lacks address= in its [%s] section", ini->name,
                                file->section);
    struct aux_memory_dump dump = {.name = file->value, .cpu = core->cpu};
    AUX_TRY(aux_ini_number(ini, address, &dump.address));
    AUX_TRY(aux_ini_number(ini, length, &dump.size));
    AUX_TRY(aux_ini_number(ini, aux_ini_find_beside(ini, file, "offset"), &dump.file_offset));
    struct aux_error *error = aux_folder_read(session->folder, file->value, &dump.file);
    if (error && error->errnum != ENOENT)
        return error;
    const bool noted =
        !error ||
        aux_queues_note(&session->queues, "the memory dump %s is not in the snapshot", file->value);
    aux_error_destroy(error);
    AUX_TRY_ALLOC(noted);
    if (!dump.size)
        dump.size = dump.file.size - AUX_MIN(dump.file_offset, dump.file.size);
    return aux_machine_load_dump(&session->machine, &dump);
}

static struct aux_error *load_dumps(struct snapshot *snapshot, const struct device *core)
{
    const struct aux_ini *ini = &core->ini;
    AUX_EACH (entry, &ini->entries) {
        if (strncasecmp(entry->section, "dump", strlen("dump")) != 0)
            continue;
        const struct aux_ini_entry *file = aux_ini_find_beside(ini, entry, "file");
        if (!file || !*file->value)
            return aux_error_create(AUX_ERROR_INPUT, "%s lacks file= in its [%s] section",
                                    ini->name, entry->section);
        if (entry == file)
            AUX_TRY(load_dump(snapshot, core, file));
    }
    return NULL;
}

static struct aux_error *read_device(struct snapshot *snapshot, const char *file)
{
    AUX_TRY_ALLOC(AUX_PUSH(&snapshot->devices, (struct device){.cpu = -1}));
    struct device *device = &AUX_LAST(&snapshot->devices);
    AUX_TRY(read_ini(snapshot->session->folder, file, &device->ini));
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

static struct aux_error *check_place(const struct snapshot *snapshot, const struct aux_ini *ini,
                                     const struct aux_etm_source *source, const char *buffer)
{
    const struct aux_etm_board *board = snapshot->board;
    const bool framed = board->sinks.items[source->sink].framing != AUX_FRAMING_NONE;
    const bool has_flow =
        source->protocol != AUX_ETM_UNKNOWN && source->protocol != AUX_ETM_NO_FLOW;
    if (framed && !aux_is_source_id(source->id))
        return has_flow ? aux_error_create(AUX_ERROR_INPUT,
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

static struct aux_error *add_source(struct snapshot *snapshot, const struct device *device,
                                    const struct aux_queue *ring)
{
    enum {
        FIRST_ETE = 0x47705a13 /* Its TRCDEVARCH. */
    };
    struct aux_etm_source source = {.name = device->name,
                                    .type = device->type,
                                    .protocol = aux_etm_protocol_of_type(device->type),
                                    .cpu = -1,
                                    .sink = (uint32_t)ring->index,
                                    .registers[AUX_TRCDEVARCH] = FIRST_ETE};
    AUX_EACH (core, &snapshot->devices)
        if (core->cpu >= 0 &&
            pairs(&snapshot->trace, "core_trace_sources", core->name, source.name)) {
            source.cpu = core->cpu;
            source.core = core->type;
        }
    AUX_TRY(read_registers(&device->ini, &source));
    source.id = aux_etm_source_id(&source);
    AUX_TRY(check_registers(&device->ini, &source));
    AUX_TRY(check_place(snapshot, &device->ini, &source, ring->name));
    AUX_TRY_ALLOC(aux_etm_board_add(snapshot->board, &source));
    return NULL;
}

/* Where no section pairs them, every source writes to every buffer. */
static struct aux_error *add_sources(struct snapshot *snapshot, const struct aux_queue *ring)
{
    bool paired = false;
    AUX_EACH (entry, &snapshot->trace.entries)
        paired |= is_in(entry, "source_buffers");
    AUX_EACH (device, &snapshot->devices)
        if (paired ? pairs(&snapshot->trace, "source_buffers", device->name, ring->name)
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

static bool has_source(const struct snapshot *snapshot, const char *name)
{
    AUX_EACH (source, &snapshot->board->sources)
        if (strcasecmp((*source)->name, name) == 0)
            return true;
    return false;
}

/* A name that is mistyped would otherwise show only as trace of an unknown source. */
static bool note_idle_pairs(const struct snapshot *snapshot)
{
    AUX_EACH (entry, &snapshot->trace.entries)
        if (is_in(entry, "source_buffers") && !has_source(snapshot, entry->key) &&
            !aux_queues_note(&snapshot->session->queues,
                             "%s, line %u: no device is named %s, or no buffer is named %s",
                             snapshot->trace.name, entry->line, entry->key, entry->value))
            return false;
    return true;
}

static struct aux_error *read_snapshot(struct snapshot *snapshot)
{
    struct aux_folder *folder = snapshot->session->folder;
    AUX_TRY(read_ini(folder, "snapshot.ini", &snapshot->index));
    const struct aux_ini_entry *metadata, *buffers;
    AUX_TRY(aux_ini_require(&snapshot->index, "trace", "metadata", &metadata));
    AUX_TRY(read_ini(folder, metadata->value, &snapshot->trace));
    AUX_EACH (entry, &snapshot->index.entries)
        if (is_in(entry, "device_list"))
            AUX_TRY(read_device(snapshot, entry->value));
    if (!snapshot->devices.count)
        return aux_error_create(AUX_ERROR_INPUT, "%s names no file in a [device_list] section",
                                snapshot->index.name);

    AUX_TRY(aux_ini_require(&snapshot->trace, "trace_buffers", "buffers", &buffers));
    const char *list = buffers->value;
    for (char section[AUX_INI_LINE]; aux_ini_next_item(&list, section);)
        AUX_TRY(read_buffer(snapshot, section));
    AUX_TRY_ALLOC(note_idle_pairs(snapshot));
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
    aux_ini_deinit(&snapshot.index);
    aux_ini_deinit(&snapshot.trace);
    return error;
}
