#include "data/tracepoint_guard.h"

#include "base/compiler.h"
#include "data/tracepoint_check.h"

#include <event-parse.h>
#include <stdlib.h>

enum {
    MAX_LENGTH = UINT16_MAX, /* No sample holds more. */
    MAX_INDEX = 4096,        /* The library multiplies it by an element's size, into an `int`. */
    MAX_WIDTH_DIGITS = 3,
};

struct sample {
    struct aux_bytes raw;
    struct tep_event *format;
};

/* Where the data of a __data_loc or __rel_loc field lies. */
struct place {
    uint64_t offset, size;
};

static bool holds(struct aux_bytes raw, int64_t offset, int64_t size)
{
    return offset >= 0 && size >= 0 && (uint64_t)(offset + size) <= raw.size;
}

bool aux_raw_number(struct aux_bytes raw, const struct tep_format_field *field, uint64_t *value)
{
    uint64_t aligned = 0;
    if (!holds(raw, field->offset, field->size) || (size_t)field->size > sizeof aligned)
        return false;
    memcpy(&aligned, raw.data + field->offset, (size_t)field->size);
    *value = tep_read_number(field->event->tep, &aligned, field->size);
    return true;
}

static bool find_place(struct aux_bytes raw, const struct tep_format_field *field,
                       struct place *place)
{
    uint64_t word;
    if (!field || !(field->flags & TEP_FIELD_IS_DYNAMIC) || !aux_raw_number(raw, field, &word))
        return false;
    const int base = field->flags & TEP_FIELD_IS_RELATIVE ? field->offset + field->size : 0;
    *place = (struct place){(uint64_t)base + (word & 0xffff), word >> 16};
    if (!holds(raw, (int64_t)place->offset, (int64_t)place->size))
        return false;
    /* A field of 2 bytes has no size, so the library takes all the rest. */
    place->size = field->size == 2 ? raw.size - (word & 0xffff) : place->size;
    return true;
}

static bool holds_fields(struct aux_bytes raw, const struct tep_format_field *field)
{
    for (; field; field = field->next)
        if (!holds(raw, field->offset, field->size) ||
            (field->flags & TEP_FIELD_IS_DYNAMIC && !find_place(raw, field, &(struct place){0})))
            return false;
    return true;
}

static bool calculate(const char *op, uint64_t left, uint64_t right, uint64_t *value)
{
    const struct {
        const char *op;
        bool defined;
        uint64_t value;
    } results[] = {
        {"+", true, left + right},
        {"-", true, left - right},
        {"*", true, left * right},
        {"/", right, right ? left / right : 0},
        {"%", right, right ? left % right : 0},
        {"<<", right < 64, left << right % 64},
        {">>", right < 64, left >> right % 64},
        {"&", true, left & right},
        {"|", true, left | right},
        {"<", true, left < right},
        {"<=", true, left <= right},
        {">", true, left > right},
        {">=", true, left >= right},
        {"==", true, left == right},
        {"!=", true, left != right},
        {"!", true, !right},
    };
    for (size_t i = 0; i < AUX_COUNT(results); i++)
        if (strcmp(op, results[i].op) == 0) {
            *value = results[i].value;
            return results[i].defined;
        }
    return false;
}

/* NOLINTBEGIN(misc-no-recursion): tracepoint_grammar.c bounds the depth of an argument. */

/* The number that the library will make of an argument. False if that is not sure. */
static bool evaluate(struct aux_bytes raw, const struct tep_print_arg *arg, uint64_t *value)
{
    uint64_t left, right;
    struct place place;
    switch (arg->type) {
    case TEP_PRINT_NULL:
    case TEP_PRINT_ATOM:
        *value = arg->type == TEP_PRINT_ATOM ? strtoull(arg->atom.atom, NULL, 0) : 0;
        return true;
    case TEP_PRINT_FIELD:
        return arg->field.field && aux_raw_number(raw, arg->field.field, value);
    case TEP_PRINT_DYNAMIC_ARRAY_LEN: /* For a __rel_loc, the library follows a null pointer. */
        if (!find_place(raw, arg->dynarray.field, &place) ||
            arg->dynarray.field->flags & TEP_FIELD_IS_RELATIVE)
            return false;
        *value = place.size;
        return true;
    case TEP_PRINT_TYPE: { /* A cast only takes bits away. */
        const bool is_byte = strchr(arg->typecast.type, '8') || strstr(arg->typecast.type, "char");
        return evaluate(raw, arg->typecast.item, value) &&
               *value <= (is_byte ? UINT8_MAX : UINT16_MAX);
    }
    case TEP_PRINT_OP:
        if (!evaluate(raw, arg->op.left, &left))
            return false;
        if (*arg->op.op == '?')
            return evaluate(raw, left ? arg->op.right->op.left : arg->op.right->op.right, value);
        return evaluate(raw, arg->op.right, &right) && calculate(arg->op.op, left, right, value);
    default:
        return false;
    }
}

static bool is_at_most(struct aux_bytes raw, const struct tep_print_arg *arg, uint64_t most)
{
    uint64_t value;
    return evaluate(raw, arg, &value) && value <= most;
}

static bool holds_array(struct aux_bytes raw, const struct tep_print_arg *array,
                        const struct tep_print_arg *length, uint64_t item_size)
{
    struct place place = {0};
    if (array->type == TEP_PRINT_FIELD && array->field.field)
        place.offset = (uint64_t)array->field.field->offset;
    else if (array->type != TEP_PRINT_DYNAMIC_ARRAY ||
             !find_place(raw, array->dynarray.field, &place))
        return false;
    uint64_t count;
    return item_size >= 1 && item_size <= sizeof(uint64_t) && evaluate(raw, length, &count) &&
           count <= MAX_LENGTH && place.offset + count * item_size <= raw.size;
}

/* The library's room for the text of a mask is right only for whole words. */
static bool holds_named(const struct sample *sample, const char *name, uint64_t unit)
{
    struct place place;
    return find_place(sample->raw, tep_find_any_field(sample->format, name), &place) &&
           place.size % unit == 0;
}

static bool is_safe(const struct sample *sample, const struct tep_print_arg *arg);

static bool is_safe_operation(const struct sample *sample, const struct tep_print_arg_op *op)
{
    uint64_t value;
    if (!is_safe(sample, op->left))
        return false;
    if (*op->op == '?' && evaluate(sample->raw, op->left, &value))
        return is_safe(sample, value ? op->right->op.left : op->right->op.right);
    if (*op->op == '/' || *op->op == '%')
        return evaluate(sample->raw, op->right, &value) && value;
    return *op->op == '[' ? is_at_most(sample->raw, op->right, MAX_INDEX)
                          : is_safe(sample, op->right);
}

static bool is_safe(const struct sample *sample, const struct tep_print_arg *arg)
{
    uint64_t item_size;
    switch (arg->type) {
    case TEP_PRINT_NULL:
    case TEP_PRINT_ATOM:
    case TEP_PRINT_FIELD:
        return true;
    case TEP_PRINT_TYPE:
        return is_safe(sample, arg->typecast.item);
    case TEP_PRINT_FLAGS:
        return is_safe(sample, arg->flags.field);
    case TEP_PRINT_SYMBOL:
        return is_safe(sample, arg->symbol.field);
    case TEP_PRINT_OP:
        return is_safe_operation(sample, &arg->op);
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        return holds_array(sample->raw, arg->hex.field, arg->hex.size, 1);
    case TEP_PRINT_INT_ARRAY:
        return evaluate(sample->raw, arg->int_array.el_size, &item_size) &&
               holds_array(sample->raw, arg->int_array.field, arg->int_array.count, item_size);
    case TEP_PRINT_STRING:
        return holds_named(sample, arg->string.string, 1);
    case TEP_PRINT_BITMASK:
    case TEP_PRINT_CPUMASK:
        return holds_named(sample, arg->bitmask.bitmask, sizeof(uint32_t));
    case TEP_PRINT_DYNAMIC_ARRAY_LEN:
        return is_at_most(sample->raw, arg, MAX_LENGTH);
    case TEP_PRINT_DYNAMIC_ARRAY:
        return find_place(sample->raw, arg->dynarray.field, &(struct place){0});
    default:
        return false;
    }
}

/* NOLINTEND(misc-no-recursion) */

static const char *after_width(const char *text)
{
    const size_t digits = strspn(text, AUX_FORMAT_DIGITS);
    return text + (*text == '*' ? 1 : digits <= MAX_WIDTH_DIGITS ? digits : 0);
}

/* What lies between a % and its letter, at `end`, goes to printf() as it is. */
static bool is_conversion(const char *text, const char *end)
{
    text = after_width(text + strspn(text, "#0-"));
    if (*text == '.')
        text = after_width(text + 1);
    return text + (*end == 's' ? 0 : strspn(text, "hlLzZ")) == end;
}

/* Pairs conversions with arguments as the library does, which gives none to one that it lacks. */
static bool has_safe_conversions(const struct sample *sample)
{
    const struct tep_print_arg *arg = sample->format->print_fmt.args;
    const char *text = sample->format->print_fmt.format;
    while (arg && *(text += strcspn(text, "\\%")) && text[1]) {
        if (*text++ == '\\' || *text == '%') {
            text++;
            continue;
        }
        const char *letter = text + strspn(text, AUX_FORMAT_DIGITS "#-.*hlLzZ");
        const bool uses_printf = *letter && strchr("duixXos", *letter);
        if (uses_printf && !is_conversion(text, letter))
            return false;
        if (memchr(text, '*', (size_t)(letter - text))) {
            if (uses_printf && !is_at_most(sample->raw, arg, MAX_LENGTH))
                return false;
            arg = arg->next;
        }
        arg = arg && (uses_printf || *letter == 'p') ? arg->next : arg;
        text = letter + (*letter != '\0');
    }
    return true;
}

bool aux_raw_fits(struct aux_bytes raw, struct tep_event *format)
{
    /* The library finds the format again, by the id that starts the data. */
    uint64_t id;
    if (!holds_fields(raw, format->format.common_fields) ||
        !holds_fields(raw, format->format.fields) || !format->format.common_fields ||
        !aux_raw_number(raw, format->format.common_fields, &id) || id != (uint64_t)format->id)
        return false;
    if (format->flags & (int)TEP_EVENT_FL_FAILED) /* It only lists the fields. */
        return true;
    const struct sample sample = {raw, format};
    for (const struct tep_print_arg *arg = format->print_fmt.args; arg; arg = arg->next)
        if (!is_safe(&sample, arg))
            return false;
    return has_safe_conversions(&sample);
}
