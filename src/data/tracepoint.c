/* The layout of TRACING_DATA is the start of a trace.dat: see trace-cmd.dat.v6(5). */
#include "data/tracepoint.h"

#include "base/cursor.h"
#include "data/limits.h"
#include "data/tracepoint_grammar.h"
#include "data/tracepoint_guard.h"
#include "data/warning.h"

#include <errno.h>
#include <event-parse.h>
#include <limits.h>
#include <pthread.h>

/* libtraceevent's parser keeps its state in globals, and its printer keeps caches in the handle. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

struct reader {
    struct tep_handle *formats;
    struct aux_cursor cursor;
    struct aux_text copy; /* The library wants text that ends in a NUL. */
    bool damaged;         /* A format has been left out. */
    uint64_t count;       /* Of the formats so far. */
};

static uint64_t take_number(struct reader *reader, size_t size)
{
    const struct aux_bytes bytes = aux_cursor_take(&reader->cursor, size);
    uint64_t aligned = 0;
    if (bytes.data)
        memcpy(&aligned, bytes.data, size);
    return tep_read_number(reader->formats, &aligned, (int)size);
}

/* Text that follows its size, which takes `width` bytes. */
static const char *take_text(struct reader *reader, size_t width)
{
    const struct aux_bytes text = aux_cursor_take(&reader->cursor, take_number(reader, width));
    reader->copy.count = 0;
    if (text.size)
        aux_text_append(&reader->copy, (const char *)text.data, text.size);
    return aux_text_string(&reader->copy);
}

/* With no `print fmt` that it may be given, the library lists the fields, as it does in perf. */
static bool add_format(struct reader *reader, const char *system)
{
    static const char no_print[] = "\"\"";
    struct aux_format_outline outline;
    if (!aux_format_outline(take_text(reader, 8), &outline) || strlen(system) > NAME_MAX ||
        tep_find_event(reader->formats, outline.id))
        return false;
    char *text = reader->copy.items;
    const bool prints = aux_format_admit_print(text, &outline, tep_get_long_size(reader->formats));
    if (!prints)
        memcpy(text + outline.print_at, no_print, sizeof no_print);
    errno = 0;
    if (tep_parse_event(reader->formats, text, strlen(text), system) && errno == ENOMEM)
        reader->copy.failed = true;
    struct tep_event *format = tep_find_event(reader->formats, outline.id);
    /* ftrace's bprint takes a second format, and its arguments, from each sample. */
    if (format && (!prints || format->flags & TEP_EVENT_FL_ISBPRINT))
        format->flags |= (int)TEP_EVENT_FL_FAILED;
    return true;
}

/* An event whose fields the library cannot parse is left without a format. */
static void read_system(struct reader *reader, const char *system)
{
    for (uint64_t left = take_number(reader, 4); left && !reader->cursor.overrun; left--) {
        reader->damaged |= !add_format(reader, system);
        reader->cursor.overrun |= ++reader->count > AUX_MAX_EVENTS;
    }
}

/* A 32-bit perf can run on a 64-bit kernel, whose `long` shows in the header of a page. */
static int long_size_in(const char *header_page, int perf_long_size)
{
    static const char label[] = "\tsize:";
    const char *commit = strstr(header_page, " commit;");
    const char *size = commit ? strstr(commit, label) : NULL;
    const unsigned long bytes = size ? strtoul(size + strlen(label), NULL, 10) : 0;
    return bytes == 4 || bytes == 8 ? (int)bytes : perf_long_size;
}

/* Lines of the form `0xADDRESS : "TEXT"`: the kernel's constant strings. */
static void read_strings(struct reader *reader)
{
    if (!*take_text(reader, 4))
        return;
    char *rest = reader->copy.items;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *text = strstr(line, ": ");
        /* The library looks at the last three characters without checking that there are three. */
        if (text && strlen(text += 2) > 3)
            tep_register_print_string(reader->formats, text, strtoull(line, NULL, 16));
    }
}

static const char *read_formats(struct reader *reader)
{
    static const char magic[] = "\027\010\104tracing";
    struct aux_cursor *cursor = &reader->cursor;
    const char *signature = aux_cursor_string(cursor); /* It runs on into the version. */
    if (strncmp(signature, magic, strlen(magic)) != 0)
        return "it does not start as tracing data does";
    tep_set_flag(reader->formats, TEP_NSEC_OUTPUT);
    tep_set_file_bigendian(reader->formats,
                           aux_cursor_u8(cursor) ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    const int perf_long_size = aux_cursor_u8(cursor) == 4 ? 4 : 8;
    take_number(reader, 4); /* The size of a page. */

    aux_cursor_string(cursor);
    tep_set_long_size(reader->formats, long_size_in(take_text(reader, 8), perf_long_size));
    aux_cursor_string(cursor);
    take_text(reader, 8); /* The header of an event in ftrace's ring. */

    read_system(reader, "ftrace");
    for (uint64_t left = take_number(reader, 4); left && !cursor->overrun; left--)
        read_system(reader, aux_cursor_string(cursor));
    aux_cursor_take(cursor, take_number(reader, 4)); /* kallsyms, which perf no longer writes. */
    read_strings(reader);
    return cursor->overrun ? "it is too short for its contents" : NULL;
}

struct aux_error *aux_tracepoint_bind(struct aux_recording *recording, struct aux_attr *attr)
{
    if (!recording->tracepoints || attr->attr.type != PERF_TYPE_TRACEPOINT ||
        attr->attr.config > INT_MAX)
        return NULL;
    pthread_mutex_lock(&library_lock);
    attr->format = tep_find_event(recording->tracepoints, (int)attr->attr.config);
    pthread_mutex_unlock(&library_lock);
    if (!attr->format || attr->named)
        return NULL;
    struct aux_text name = {0};
    aux_text_printf(&name, "%s:%s", attr->format->system, attr->format->name);
    const char *copy = aux_arena_strdup(&recording->arena, aux_text_string(&name));
    const bool failed = !copy || name.failed;
    aux_text_deinit(&name);
    AUX_TRY_ALLOC(!failed);
    attr->name = copy;
    return NULL;
}

struct aux_error *aux_tracepoints_read(struct aux_recording *recording,
                                       struct aux_bytes tracing_data)
{
    if (recording->tracepoints)
        return NULL;
    recording->tracepoints = tep_alloc();
    AUX_TRY_ALLOC(recording->tracepoints);
    struct reader reader = {.formats = recording->tracepoints,
                            .cursor = aux_cursor_over(tracing_data)};
    pthread_mutex_lock(&library_lock);
    const char *fault = read_formats(&reader);
    pthread_mutex_unlock(&library_lock);
    const bool failed = reader.copy.failed;
    aux_text_deinit(&reader.copy);
    AUX_TRY_ALLOC(!failed);
    AUX_TRY(aux_limit(recording, reader.count, AUX_MAX_EVENTS, "formats of tracepoints"));
    AUX_EACH (attr, &recording->attrs)
        AUX_TRY(aux_tracepoint_bind(recording, *attr));
    if (fault)
        return aux_damage(fault);
    return reader.damaged
               ? aux_recording_warn(recording, "the format of a tracepoint is damaged, so its "
                                               "samples are printed without their fields")
               : NULL;
}

void aux_tracepoints_destroy(struct tep_handle *formats)
{
    if (formats)
        tep_free(formats);
}

static char *name_function(void *self, unsigned long long *address, char **module)
{
    const struct aux_function_namer *namer = self;
    uint64_t start = *address;
    const char *owner = NULL;
    const char *name = namer ? namer->name(namer->self, &start, &owner) : NULL;
    *address = start;
    *module = (char *)owner;
    return (char *)name;
}

static void print_record(struct tep_handle *formats, struct tep_record *record,
                         const struct aux_function_namer *namer, struct aux_text *out)
{
    struct trace_seq text;
    trace_seq_init(&text);
    if (tep_set_function_resolver(formats, name_function, (void *)namer) == 0)
        tep_print_event(formats, &text, record, "%s", TEP_PRINT_INFO);
    else
        out->failed = true;
    trace_seq_terminate(&text);
    if (text.state == TRACE_SEQ__GOOD)
        aux_text_escape(out, text.buffer);
    else
        out->failed = true;
    trace_seq_destroy(&text);
}

void aux_tracepoint_print(const struct aux_sample *sample, const struct aux_function_namer *namer,
                          struct aux_text *out)
{
    struct tep_event *format = sample->origin.attr->format;
    if (!format || !sample->raw.size)
        return;
    /* The copy is aligned. The zeros after it end any string, and any field that has no size. */
    struct tep_record record = {
        .cpu = sample->origin.cpu,
        .size = (int)sample->raw.size,
        .data = calloc(2, sample->raw.size + sizeof(uint64_t)),
    };
    if (!record.data) {
        out->failed = true;
        return;
    }
    memcpy(record.data, sample->raw.data, sample->raw.size);
    pthread_mutex_lock(&library_lock);
    if (aux_raw_fits(sample->raw, format))
        print_record(format->tep, &record, namer, out);
    else
        aux_text_add(out, "[the data does not fit its format]");
    pthread_mutex_unlock(&library_lock);
    free(record.data);
}

bool aux_tracepoint_number(const struct aux_sample *sample, const char *field, uint64_t *value)
{
    struct tep_event *format = sample->origin.attr->format;
    const struct tep_format_field *found = format ? tep_find_any_field(format, field) : NULL;
    return found && sample->raw.size && aux_raw_number(sample->raw, found, value);
}

bool aux_tracepoint_next_pid(const struct aux_sample *sample, int32_t *tid)
{
    const struct tep_event *format = sample->origin.attr->format;
    uint64_t value;
    if (!format || strcmp(format->system, "sched") != 0 ||
        strcmp(format->name, "sched_switch") != 0 ||
        !aux_tracepoint_number(sample, "next_pid", &value))
        return false;
    *tid = (int32_t)value;
    return true;
}
