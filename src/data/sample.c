#include "data/sample.h"

#include "data/parse.h"

enum {
    WORD = sizeof(uint64_t),
    READ_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
};

static size_t bits_in(uint64_t mask)
{
    return (size_t)__builtin_popcountll(mask);
}

struct aux_read_layout aux_read_layout(uint64_t read_format)
{
    const size_t times = bits_in(read_format & READ_TIMES);
    const size_t counter = 1 + bits_in(read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    return read_format & PERF_FORMAT_GROUP ? (struct aux_read_layout){1 + times, counter}
                                           : (struct aux_read_layout){0, counter + times};
}

size_t aux_sample_counter_count(const struct aux_sample *sample)
{
    if (!sample->counters.size)
        return 0;
    const struct aux_read_layout layout = aux_read_layout(sample->origin.attr->attr.read_format);
    return (aux_word_count(sample->counters) - layout.head) / layout.counter;
}

struct aux_counter aux_sample_counter(const struct aux_sample *sample, size_t index)
{
    const uint64_t format = sample->origin.attr->attr.read_format;
    const struct aux_read_layout layout = aux_read_layout(format);
    const size_t first = layout.head + index * layout.counter;
    const size_t id = first + layout.counter - 1 - bits_in(format & PERF_FORMAT_LOST);
    return (struct aux_counter){aux_word_at(sample->counters, first),
                                format & PERF_FORMAT_ID ? aux_word_at(sample->counters, id) : 0};
}

static void read_word(struct aux_cursor *body, uint64_t selected, uint64_t *field)
{
    if (selected)
        *field = aux_cursor_u64(body);
}

static void read_head(struct aux_cursor *body, uint64_t type, struct aux_sample *sample)
{
    struct aux_origin *origin = &sample->origin;
    read_word(body, type & PERF_SAMPLE_IDENTIFIER, &origin->id);
    read_word(body, type & PERF_SAMPLE_IP, &sample->ip);
    if (type & PERF_SAMPLE_TID) {
        origin->pid = (int32_t)aux_cursor_u32(body);
        origin->tid = (int32_t)aux_cursor_u32(body);
    }
    read_word(body, type & PERF_SAMPLE_TIME, &origin->time);
    if (origin->time == UINT64_MAX)
        origin->time = 0;
    read_word(body, type & PERF_SAMPLE_ADDR, &sample->addr);
    read_word(body, type & PERF_SAMPLE_ID, &origin->id);
    read_word(body, type & PERF_SAMPLE_STREAM_ID, &sample->stream_id);
    if (type & PERF_SAMPLE_CPU)
        origin->cpu = (int32_t)aux_cursor_u64(body);
    read_word(body, type & PERF_SAMPLE_PERIOD, &sample->period);
}

static struct aux_bytes read_counters(struct aux_cursor *body, uint64_t format)
{
    const struct aux_read_layout layout = aux_read_layout(format);
    struct aux_cursor ahead = *body;
    const uint64_t count = format & PERF_FORMAT_GROUP ? aux_cursor_u64(&ahead) : 1;
    return aux_cursor_take_array(body, layout.head + AUX_MIN(count, UINT16_MAX) * layout.counter,
                                 WORD);
}

/* The branch_sample_type that the event's samples are laid out by. */
static uint64_t branch_layout(const struct aux_attr *attr)
{
    return attr->attr.branch_sample_type |
           (attr->in_counter_group ? AUX_SAMPLE_BRANCH_COUNTERS : 0);
}

static void read_branches(struct aux_cursor *body, uint64_t branch_type, struct aux_sample *sample)
{
    const uint64_t count = aux_cursor_u64(body);
    read_word(body, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, &sample->hw_idx);
    sample->branches = aux_cursor_take_array(body, count, sizeof(struct perf_branch_entry));
    if (branch_type & AUX_SAMPLE_BRANCH_COUNTERS)
        sample->branch_counters = aux_cursor_take_array(body, count, WORD);
}

static struct aux_registers read_registers(struct aux_cursor *body, uint64_t mask)
{
    const uint64_t abi = aux_cursor_u64(body);
    return (struct aux_registers){abi, aux_cursor_take_array(body, abi ? bits_in(mask) : 0, WORD)};
}

static void read_user_stack(struct aux_cursor *body, struct aux_sample *sample)
{
    sample->user_stack = aux_cursor_take(body, aux_cursor_u64(body));
    read_word(body, sample->user_stack.size, &sample->user_stack_used);
    body->overrun |= sample->user_stack_used > sample->user_stack.size;
}

static void read_tail(struct aux_cursor *body, const struct perf_event_attr *attr,
                      struct aux_sample *sample)
{
    const uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_READ)
        sample->counters = read_counters(body, attr->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->call_chain = aux_cursor_take_array(body, aux_cursor_u64(body), WORD);
    if (type & PERF_SAMPLE_RAW)
        sample->raw = aux_cursor_take(body, aux_cursor_u32(body));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        read_branches(body, branch_layout(sample->origin.attr), sample);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->user_registers = read_registers(body, attr->sample_regs_user);
    if (type & PERF_SAMPLE_STACK_USER)
        read_user_stack(body, sample);
    read_word(body, type & PERF_SAMPLE_WEIGHT_TYPE, &sample->weight);
    read_word(body, type & PERF_SAMPLE_DATA_SRC, &sample->data_src);
    read_word(body, type & PERF_SAMPLE_TRANSACTION, &sample->transaction);
    if (type & PERF_SAMPLE_REGS_INTR)
        sample->interrupt_registers = read_registers(body, attr->sample_regs_intr);
    read_word(body, type & PERF_SAMPLE_PHYS_ADDR, &sample->phys_addr);
    read_word(body, type & PERF_SAMPLE_CGROUP, &sample->cgroup);
    read_word(body, type & PERF_SAMPLE_DATA_PAGE_SIZE, &sample->data_page_size);
    read_word(body, type & PERF_SAMPLE_CODE_PAGE_SIZE, &sample->code_page_size);
    if (type & PERF_SAMPLE_AUX)
        sample->aux = aux_cursor_take(body, aux_cursor_u64(body));
}

bool aux_sample_parse(const struct aux_attr *attr, struct aux_bytes record,
                      struct aux_sample *sample)
{
    struct aux_cursor body = aux_cursor_over(record);
    *sample = (struct aux_sample){
        .origin = aux_unknown_origin(),
        .misc = aux_record_header_read(&body).misc,
        .period = attr->attr.sample_period,
    };
    sample->origin.attr = attr;
    read_head(&body, attr->attr.sample_type, sample);
    read_tail(&body, &attr->attr, sample);
    return !body.overrun;
}

static void put_word(struct aux_text *out, uint64_t selected, uint64_t value)
{
    if (selected)
        aux_text_append(out, (const char *)&value, sizeof value);
}

/* Writes `size` bytes: those given, then zeros. */
static void put_padded(struct aux_text *out, struct aux_bytes bytes, size_t size)
{
    char *room = aux_text_room(out, size);
    if (!room)
        return;
    const size_t given = AUX_MIN(bytes.size, size);
    if (given)
        memcpy(room, bytes.data, given);
    memset(room + given, 0, size - given);
    out->count += size;
}

static void put_sized(struct aux_text *out, struct aux_bytes bytes, size_t unit)
{
    put_word(out, true, aux_whole_words(bytes.size) / unit);
    put_padded(out, bytes, aux_whole_words(bytes.size));
}

static void put_head(struct aux_text *out, uint64_t type, const struct aux_sample *sample)
{
    const struct aux_origin *origin = &sample->origin;
    put_word(out, type & PERF_SAMPLE_IDENTIFIER, origin->id);
    put_word(out, type & PERF_SAMPLE_IP, sample->ip);
    put_word(out, type & PERF_SAMPLE_TID,
             (uint32_t)origin->pid | (uint64_t)(uint32_t)origin->tid << 32);
    put_word(out, type & PERF_SAMPLE_TIME, origin->time);
    put_word(out, type & PERF_SAMPLE_ADDR, sample->addr);
    put_word(out, type & PERF_SAMPLE_ID, origin->id);
    put_word(out, type & PERF_SAMPLE_STREAM_ID, sample->stream_id);
    put_word(out, type & PERF_SAMPLE_CPU, (uint32_t)origin->cpu);
    put_word(out, type & PERF_SAMPLE_PERIOD, sample->period);
}

static void put_counters(struct aux_text *out, uint64_t format, struct aux_bytes counters)
{
    const struct aux_read_layout layout = aux_read_layout(format);
    put_padded(out, counters,
               AUX_MAX(counters.size, WORD * (layout.head ? layout.head : layout.counter)));
}

static void put_raw(struct aux_text *out, struct aux_bytes raw)
{
    const uint32_t size = (uint32_t)(aux_whole_words(sizeof size + raw.size) - sizeof size);
    aux_text_append(out, (const char *)&size, sizeof size);
    put_padded(out, raw, size);
}

static void put_branches(struct aux_text *out, uint64_t branch_type,
                         const struct aux_sample *sample)
{
    const size_t count = aux_sample_branch_count(sample);
    put_word(out, true, count);
    put_word(out, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, sample->hw_idx);
    put_padded(out, sample->branches, sample->branches.size);
    if (branch_type & AUX_SAMPLE_BRANCH_COUNTERS)
        put_padded(out, sample->branch_counters, count * WORD);
}

static void put_registers(struct aux_text *out, uint64_t mask, struct aux_registers registers)
{
    put_word(out, true, registers.abi);
    put_padded(out, registers.values, registers.abi ? bits_in(mask) * WORD : 0);
}

static void put_tail(struct aux_text *out, const struct perf_event_attr *attr,
                     const struct aux_sample *sample)
{
    const uint64_t type = attr->sample_type;
    if (type & PERF_SAMPLE_READ)
        put_counters(out, attr->read_format, sample->counters);
    if (type & PERF_SAMPLE_CALLCHAIN)
        put_sized(out, sample->call_chain, WORD);
    if (type & PERF_SAMPLE_RAW)
        put_raw(out, sample->raw);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        put_branches(out, branch_layout(sample->origin.attr), sample);
    if (type & PERF_SAMPLE_REGS_USER)
        put_registers(out, attr->sample_regs_user, sample->user_registers);
    if (type & PERF_SAMPLE_STACK_USER) {
        put_sized(out, sample->user_stack, 1);
        put_word(out, sample->user_stack.size, sample->user_stack_used);
    }
    put_word(out, type & PERF_SAMPLE_WEIGHT_TYPE, sample->weight);
    put_word(out, type & PERF_SAMPLE_DATA_SRC, sample->data_src);
    put_word(out, type & PERF_SAMPLE_TRANSACTION, sample->transaction);
    if (type & PERF_SAMPLE_REGS_INTR)
        put_registers(out, attr->sample_regs_intr, sample->interrupt_registers);
    put_word(out, type & PERF_SAMPLE_PHYS_ADDR, sample->phys_addr);
    put_word(out, type & PERF_SAMPLE_CGROUP, sample->cgroup);
    put_word(out, type & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
    put_word(out, type & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
    if (type & PERF_SAMPLE_AUX)
        put_sized(out, sample->aux, 1);
}

bool aux_sample_append(const struct aux_sample *sample, struct aux_text *out)
{
    const struct perf_event_attr *attr = &sample->origin.attr->attr;
    const size_t start = out->count;
    put_word(out, true, 0); /* The header's place. */
    put_head(out, attr->sample_type, sample);
    put_tail(out, attr, sample);
    const size_t size = out->count - start;
    if (size > UINT16_MAX) {
        out->count = start;
        return false;
    }
    const struct perf_event_header header = {PERF_RECORD_SAMPLE, sample->misc, (uint16_t)size};
    if (!out->failed)
        memcpy(out->items + start, &header, sizeof header);
    return true;
}
