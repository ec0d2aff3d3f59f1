#include "export/json.h"

#include <inttypes.h>

json_t *aux_json_take_string(struct aux_text *text)
{
    const char *letters = aux_text_string(text);
    json_t *string = text->failed ? NULL : json_string(letters);
    aux_text_deinit(text);
    return string;
}

json_t *aux_json_name(const char *name)
{
    if (!name)
        return json_null();
    struct aux_text text = {0};
    aux_text_utf8(&text, name);
    return aux_json_take_string(&text);
}

json_t *aux_json_number(bool known, json_int_t number)
{
    return known ? json_integer(number) : json_null();
}

json_t *aux_json_address(uint64_t address)
{
    return address ? json_sprintf("%#" PRIx64, address) : json_null();
}

json_t *aux_json_join(json_t *object, json_t *more)
{
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *aux_json_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static int add_to_text(const char *data, size_t size, void *text)
{
    aux_text_append(text, data, size);
    return 0;
}

/* In ASCII, so that no control character from a name can reach a terminal. */
void aux_text_json(struct aux_text *text, json_t *whole)
{
    if (!whole || json_dump_callback(whole, add_to_text, text, JSON_INDENT(2) | JSON_ENSURE_ASCII))
        text->failed = true;
    aux_text_add(text, "\n");
    json_decref(whole);
}
