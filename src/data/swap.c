#include "data/swap.h"

#include "data/origin.h"
#include "data/sample.h"

enum {
    WORD = sizeof(uint64_t),
    HEADER_SIZE = sizeof(struct perf_event_header),
};

/* What is left to turn. A field that it cuts is left alone, for the parser to find fault with. */
struct rest {
    uint8_t *data;
    size_t size;
};

static struct rest take(struct rest *rest, uint64_t size)
{
    const struct rest taken = {rest->data, AUX_MIN(size, rest->size)};
    *rest = (struct rest){rest->data + taken.size, rest->size - taken.size};
    return taken;
}

static struct rest after(struct rest rest, uint64_t size)
{
    take(&rest, size);
    return rest;
}

/* Turns the next number, and returns it. */
static uint64_t turn(struct rest *rest, size_t size)
{
    const struct rest field = take(rest, size);
    if (field.size < size)
        return 0;
    struct aux_cursor cursor = aux_cursor_over((struct aux_bytes){field.data, size});
    const uint64_t value = aux_cursor_number(&cursor, size, true);
    memcpy(field.data, &value, size);
    return value;
}

/*
 * A layout has a character for each field. A digit is a number of so many bytes, `.` a byte, `n` a
 * name with its NUL padded to 8 bytes, and `s` a string after its 4-byte size. The fields after `*`
 * repeat to the end. Returns what follows them all.
 */
static struct rest turn_fields(struct rest rest, const char *layout)
{
    const char *repeated = NULL;
    while (rest.size && (*layout || (layout = repeated))) {
        const char field = *layout++;
        if (field == '*')
            repeated = layout;
        else if (field == '.')
            take(&rest, 1);
        else if (field == 'n')
            take(&rest, aux_whole_words(strnlen((const char *)rest.data, rest.size) + 1));
        else if (field == 's')
            take(&rest, turn(&rest, 4));
        else
            turn(&rest, (size_t)(field - '0'));
    }
    return rest;
}

/*
 * A big-endian compiler fills a word with bit-fields from the top. Moves those of a word that has
 * been turned. `widths` ends in 0, and the fields after it have one bit each.
 */
static void mirror_bit_fields(struct rest rest, const uint8_t *widths)
{
    if (rest.size < WORD)
        return;
    const uint64_t word = aux_load_le(rest.data, WORD);
    uint64_t mirrored = 0;
    for (unsigned low = 0, width; low < 64; low += width) {
        width = *widths ? *widths++ : 1;
        mirrored |= word << low >> (64 - width) << low;
    }
    memcpy(rest.data, &mirrored, WORD);
}

void aux_swap_attr(uint8_t *attr, size_t size)
{
    static const uint8_t up_to_precise_ip[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 0};
    const struct rest whole = {attr, size};
    turn_fields(whole, "448888844888844842244*8");
    mirror_bit_fields(after(whole, offsetof(struct perf_event_attr, read_format) + WORD),
                      up_to_precise_ip);
}

static void turn_build_ids(struct rest rest)
{
    while (rest.size) {
        rest = turn_fields(rest, "42");
        turn_fields(take(&rest, turn(&rest, 2) - HEADER_SIZE), "4");
    }
}

static void turn_event_descriptions(struct rest rest)
{
    turn(&rest, 4);
    const uint64_t attr_size = turn(&rest, 4);
    while (rest.size) {
        const struct rest attr = take(&rest, attr_size);
        aux_swap_attr(attr.data, attr.size);
        const uint64_t id_count = turn(&rest, 4);
        rest = turn_fields(rest, "s");
        turn_fields(take(&rest, id_count * WORD), "*8");
    }
}

bool aux_swap_feature(uint64_t feature, uint8_t *contents, size_t size)
{
    static const char *const layouts[] = {
        [AUX_FEATURE_TRACING_DATA] = "",    [AUX_FEATURE_HOSTNAME] = "s",
        [AUX_FEATURE_OSRELEASE] = "s",      [AUX_FEATURE_VERSION] = "s",
        [AUX_FEATURE_ARCH] = "s",           [AUX_FEATURE_NRCPUS] = "44",
        [AUX_FEATURE_CPUDESC] = "s",        [AUX_FEATURE_CPUID] = "s",
        [AUX_FEATURE_TOTAL_MEM] = "8",      [AUX_FEATURE_CMDLINE] = "4*s",
        [AUX_FEATURE_BRANCH_STACK] = "",    [AUX_FEATURE_PMU_MAPPINGS] = "4*4s",
        [AUX_FEATURE_GROUP_DESC] = "4*s44", [AUX_FEATURE_AUXTRACE] = "*8",
        [AUX_FEATURE_SAMPLE_TIME] = "88",   [AUX_FEATURE_CLOCKID] = "8",
        [AUX_FEATURE_DIR_FORMAT] = "8",     [AUX_FEATURE_COMPRESSED] = "*4",
        [AUX_FEATURE_CLOCK_DATA] = "4488",
    };
    const struct rest rest = {contents, size};
    if (feature == AUX_FEATURE_BUILD_ID)
        turn_build_ids(rest);
    else if (feature == AUX_FEATURE_EVENT_DESC)
        turn_event_descriptions(rest);
    else if (feature < AUX_COUNT(layouts) && layouts[feature])
        turn_fields(rest, layouts[feature]);
    else
        return false;
    return true;
}

/* Mends the word for `field`, if `fields` has one: it was turned whole, but holds two numbers. */
static void split_word(struct rest words, uint64_t fields, uint64_t field, uint64_t earlier_fields)
{
    struct rest word = after(words, aux_fields_size(fields & earlier_fields));
    if (fields & field) {
        word = take(&word, WORD);
        turn_fields(word, "8");
        turn_fields(word, "44");
    }
}

/* Turns what follows a kernel record's own fields: any array of words, then the trailer. */
static void turn_trailer(const struct aux_recording *recording, uint64_t type, struct rest rest)
{
    turn_fields(rest, "*8");
    if (aux_may_end_in_stale_bytes(type))
        rest.size = aux_drop_stale_bytes(recording, (struct aux_bytes){rest.data, rest.size}).size;
    const uint64_t fields = aux_trailer_fields(recording, (struct aux_bytes){rest.data, rest.size});
    const struct rest trailer = after(rest, rest.size - aux_fields_size(fields));
    split_word(trailer, fields, PERF_SAMPLE_TID, 0);
    split_word(trailer, fields, PERF_SAMPLE_CPU,
               PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
}

static struct rest part_of(struct rest record, struct aux_bytes part)
{
    return (struct rest){part.size ? record.data + (part.data - record.data) : record.data,
                         part.size};
}

/* Turns every word, which is enough to find the fields, and then mends those that are not words. */
static void turn_sample(const struct aux_recording *recording, struct rest record)
{
    static const uint8_t branch_flags[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 31, 0};
    const uint64_t before_tid = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP;
    const uint64_t before_cpu = before_tid | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                                PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
    const uint64_t before_read = before_cpu | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    const struct aux_bytes bytes = {record.data, record.size};
    const struct rest body = after(record, HEADER_SIZE);
    turn_fields(body, "*8");
    const struct aux_attr *attr =
        aux_sample_layout(recording, (struct aux_bytes){body.data, body.size});
    if (!attr)
        return;
    const uint64_t fields = attr->attr.sample_type;
    split_word(body, fields, PERF_SAMPLE_TID, before_tid);
    split_word(body, fields, PERF_SAMPLE_CPU, before_cpu);

    struct aux_sample sample;
    if (fields & PERF_SAMPLE_RAW) {
        aux_sample_parse(attr, bytes, &sample); /* It is right as far as the raw data. */
        struct rest raw =
            after(body, aux_fields_size(fields & (before_read | PERF_SAMPLE_CALLCHAIN)) +
                            sample.counters.size + sample.call_chain.size);
        struct rest later = turn_fields(raw, "8");
        turn_fields(take(&later, aux_whole_words(turn(&raw, 4) + 4) - WORD), "*8");
    }
    aux_sample_parse(attr, bytes, &sample);
    turn_fields(part_of(record, sample.user_stack), "*8");
    turn_fields(part_of(record, sample.aux), "*8");
    for (struct rest branches = part_of(record, sample.branches); branches.size;)
        mirror_bit_fields(after(take(&branches, sizeof(struct perf_branch_entry)), 2 * WORD),
                          branch_flags);
}

static void turn_cpu_map(struct rest rest)
{
    enum {
        LIST,
        MASK
    };
    const uint64_t type = turn(&rest, 2);
    if (type != MASK) {
        turn_fields(rest, type == LIST ? "*2" : "..22");
        return;
    }
    turn(&rest, 2);
    const uint64_t long_size = turn(&rest, 2);
    turn_fields(rest, long_size == 4 ? "*4" : "4*8");
}

static void turn_event_update(struct rest rest)
{
    enum {
        UNIT,
        SCALE,
        NAME,
        CPUS
    };
    const uint64_t type = turn(&rest, WORD);
    turn(&rest, WORD);
    if (type == SCALE)
        turn(&rest, WORD);
    else if (type == CPUS)
        turn_cpu_map(rest);
}

static void turn_attr_record(struct rest rest)
{
    struct aux_cursor cursor = aux_cursor_over((struct aux_bytes){rest.data, rest.size});
    aux_cursor_u32(&cursor);
    const uint64_t size = aux_cursor_number(&cursor, 4, true);
    const struct rest attr = take(&rest, size ? size : PERF_ATTR_SIZE_VER0);
    aux_swap_attr(attr.data, attr.size);
    turn_fields(rest, "*8");
}

static struct rest turn_text_poke(struct rest rest)
{
    turn(&rest, WORD);
    const uint64_t old_size = turn(&rest, 2);
    const uint64_t new_size = turn(&rest, 2);
    return after(rest, aux_whole_words(4 + old_size + new_size) - 4);
}

/* Format 1 puts a time before the message, and format 2 a guest after it. */
static void turn_trace_error(struct rest rest)
{
    enum {
        MESSAGE_SIZE = 64
    };
    rest = turn_fields(rest, "44444");
    const uint64_t format = turn(&rest, 4);
    rest = turn_fields(rest, format ? "88" : "8");
    if (format >= 2)
        turn_fields(after(rest, MESSAGE_SIZE), "44");
}

static const char *layout_of(uint64_t type, uint64_t misc)
{
    static const char *const layouts[] = {
        [PERF_RECORD_MMAP] = "44888n",
        [PERF_RECORD_LOST] = "",
        [PERF_RECORD_COMM] = "44n",
        [PERF_RECORD_EXIT] = "4444",
        [PERF_RECORD_THROTTLE] = "",
        [PERF_RECORD_UNTHROTTLE] = "",
        [PERF_RECORD_FORK] = "4444",
        [PERF_RECORD_READ] = "44",
        [PERF_RECORD_MMAP2] = "44888448844n",
        [PERF_RECORD_AUX] = "",
        [PERF_RECORD_ITRACE_START] = "44",
        [PERF_RECORD_LOST_SAMPLES] = "",
        [PERF_RECORD_SWITCH] = "",
        [PERF_RECORD_SWITCH_CPU_WIDE] = "44",
        [PERF_RECORD_NAMESPACES] = "44",
        [PERF_RECORD_KSYMBOL] = "8422n",
        [PERF_RECORD_BPF_EVENT] = "224........",
        [PERF_RECORD_CGROUP] = "8n",
        [PERF_RECORD_AUX_OUTPUT_HW_ID] = "",
        [AUX_RECORD_HEADER_EVENT_TYPE] = "8",
        [AUX_RECORD_HEADER_TRACING_DATA] = "4",
        [AUX_RECORD_HEADER_BUILD_ID] = "4",
        [AUX_RECORD_FINISHED_ROUND] = "",
        [AUX_RECORD_ID_INDEX] = "*8",
        [AUX_RECORD_AUXTRACE_INFO] = "44*8",
        [AUX_RECORD_AUXTRACE] = "888*4",
        [AUX_RECORD_THREAD_MAP] = "8*8................",
        [AUX_RECORD_TIME_CONV] = "88888",
        [AUX_RECORD_COMPRESSED] = "",
        [AUX_RECORD_FINISHED_INIT] = "",
        [AUX_RECORD_COMPRESSED2] = "8",
    };
    if (type == PERF_RECORD_MMAP2 && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
        return "44888........................44n";
    return type < AUX_COUNT(layouts) ? layouts[type] : NULL;
}

bool aux_swap_record(const struct aux_recording *recording, uint8_t *record, size_t size)
{
    struct rest body = {record, size};
    const uint64_t type = turn(&body, 4);
    const uint64_t misc = turn(&body, 2);
    turn(&body, 2);
    switch (type) {
    case PERF_RECORD_SAMPLE:
        turn_sample(recording, (struct rest){record, size});
        return true;
    case PERF_RECORD_TEXT_POKE:
        turn_trailer(recording, type, turn_text_poke(body));
        return true;
    case AUX_RECORD_HEADER_ATTR:
        turn_attr_record(body);
        return true;
    case AUX_RECORD_AUXTRACE_ERROR:
        turn_trace_error(body);
        return true;
    case AUX_RECORD_CPU_MAP:
        turn_cpu_map(body);
        return true;
    case AUX_RECORD_EVENT_UPDATE:
        turn_event_update(body);
        return true;
    case AUX_RECORD_HEADER_FEATURE: {
        const uint64_t feature = turn(&body, WORD);
        return aux_swap_feature(feature, body.data, body.size);
    }
    default:
        break;
    }
    const char *layout = layout_of(type, misc);
    if (!layout)
        return false;
    const struct rest rest = turn_fields(body, layout);
    if (type < AUX_RECORD_HEADER_ATTR)
        turn_trailer(recording, type, rest);
    return true;
}
