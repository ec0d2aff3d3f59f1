/*
 * What our JSON reports have in common. Each function gives NULL when memory runs out, and so does
 * json_pack() when it is given one, so a report is built freely and checked once.
 */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* Frees `text`, which is UTF-8. */
json_t *aux_json_take_string(struct aux_text *text);
/* Any bytes from a trace or a binary, or null for NULL. */
json_t *aux_json_name(const char *name);
/* Null unless it is `known`. */
json_t *aux_json_number(bool known, json_int_t number);
/* A string, because most readers of JSON round numbers above 2^53. Null for 0. */
json_t *aux_json_address(uint64_t address);

/* These take over both arguments. The first adds the members of `more`. */
json_t *aux_json_join(json_t *object, json_t *more);
json_t *aux_json_append(json_t *array, json_t *item);

/* Appends `whole`, which may be NULL, and a line end, and frees it. */
void aux_text_json(struct aux_text *text, json_t *whole);
