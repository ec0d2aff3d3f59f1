#include "data/ini.h"

#include "base/number.h"

#include <ini.h>
#include <stdio.h>
#include <strings.h>

enum {
    MAX_ENTRIES = 16384 /* A search reads them all. */
};

static const char blanks[] = " \t";

struct parser {
    struct aux_ini *ini;
    struct aux_bytes rest;
    unsigned line, section_line;
    bool has_long_line, out_of_memory;
};

static void skip(struct aux_bytes *text, size_t size)
{
    text->data += size;
    text->size -= size;
}

static bool skip_prefix(struct aux_bytes *text, const char *prefix)
{
    const bool found = text->size >= strlen(prefix) && !memcmp(text->data, prefix, strlen(prefix));
    if (found)
        skip(text, strlen(prefix));
    return found;
}

static struct aux_bytes trim(struct aux_bytes text, const char *unwanted)
{
    while (text.size && strchr(unwanted, text.data[0]))
        skip(&text, 1);
    while (text.size && strchr(unwanted, text.data[text.size - 1]))
        text.size--;
    return text;
}

static struct aux_bytes take_line(struct aux_bytes *rest)
{
    struct aux_bytes line = {rest->data, 0};
    while (line.size < rest->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    skip(rest, line.size);
    skip_prefix(rest, "\r");
    skip_prefix(rest, "\n");
    return line;
}

/* A remark can hold a colon, at which inih would end the key. */
static void drop_remark(char *line)
{
    char *open = line + strcspn(line, "(=[");
    const char *close = *open == '(' ? open + strcspn(open, ")=") : open;
    if (*close == ')')
        memmove(open, close + 1, strlen(close + 1) + 1);
}

/* A comment starts with either mark, at the start of the line or after a blank. */
static struct aux_bytes drop_comment(struct aux_bytes line)
{
    for (size_t i = 0; i < line.size; i++)
        if (strchr(";#", line.data[i]) && (!i || strchr(blanks, line.data[i - 1])))
            line.size = i;
    return line;
}

/* Nothing reads one, and it may be longer than inih allows. */
static struct aux_bytes drop_description(struct aux_bytes line)
{
    static const char key[] = "description";
    if (line.size >= strlen(key) && !strncasecmp((const char *)line.data, key, strlen(key)))
        line.size = 0;
    return line;
}

/* Gives inih no indented line, which it would take for more of the value before. */
static char *read_line(char *buffer, int capacity, void *self)
{
    struct parser *parser = self;
    if (!parser->rest.size || parser->ini->entries.count > MAX_ENTRIES)
        return NULL;
    const struct aux_bytes line =
        drop_description(trim(drop_comment(take_line(&parser->rest)), " \t,"));
    parser->line++;
    parser->has_long_line = line.size + 2 >= AUX_MIN((size_t)capacity, AUX_INI_LINE);
    if (parser->has_long_line)
        return NULL;
    snprintf(buffer, (size_t)capacity, "%.*s\n", (int)line.size, (const char *)line.data);
    drop_remark(buffer);
    if (*buffer == '[')
        parser->section_line = parser->line;
    return buffer;
}

static const char *keep(struct parser *parser, const char *string)
{
    const struct aux_bytes core =
        trim((struct aux_bytes){(const uint8_t *)string, strlen(string)}, " \t,\"");
    char *copy = aux_arena_alloc(&parser->ini->arena, core.size + 1);
    parser->out_of_memory |= !copy;
    return copy ? memcpy(copy, core.data, core.size) : NULL;
}

static int add_entry(void *self, const char *section, const char *key, const char *value)
{
    struct parser *parser = self;
    const struct aux_ini_entry entry = {keep(parser, section), keep(parser, key),
                                        keep(parser, value), parser->line, parser->section_line};
    parser->out_of_memory |= !AUX_PUSH(&parser->ini->entries, entry);
    return true;
}

struct aux_error *aux_ini_parse(struct aux_ini *ini, const char *name, struct aux_bytes text)
{
    *ini = (struct aux_ini){0};
    ini->name = aux_arena_strdup(&ini->arena, name);
    AUX_TRY_ALLOC(ini->name);
    if (text.size && memchr(text.data, 0, text.size))
        return aux_error_create(AUX_ERROR_INPUT, "%s is UTF-16, or not text: save it as UTF-8",
                                name);
    struct parser parser = {.ini = ini, .rest = text};
    skip_prefix(&parser.rest, "\xef\xbb\xbf");
    const int bad_line = ini_parse_stream(read_line, &parser, add_entry, &parser);
    AUX_TRY_ALLOC(!parser.out_of_memory && bad_line >= 0);
    if (bad_line)
        return aux_error_create(AUX_ERROR_INPUT,
                                "%s, line %d: it is neither [section], key=value nor ; comment",
                                name, bad_line);
    if (ini->entries.count > MAX_ENTRIES)
        return aux_error_create(AUX_ERROR_UNSUPPORTED,
                                "%s has more than %d entries, which is the limit", name,
                                MAX_ENTRIES);
    if (parser.has_long_line)
        return aux_error_create(AUX_ERROR_INPUT, "%s, line %u: it is longer than %d bytes", name,
                                parser.line, AUX_INI_LINE - 3);
    return NULL;
}

void aux_ini_deinit(struct aux_ini *ini)
{
    free(ini->entries.items);
    aux_arena_deinit(&ini->arena);
}

const struct aux_ini_entry *aux_ini_find(const struct aux_ini *ini, const char *section,
                                         const char *key)
{
    AUX_EACH (entry, &ini->entries)
        if (!strcasecmp(entry->section, section) && !strcasecmp(entry->key, key))
            return entry;
    return NULL;
}

const struct aux_ini_entry *aux_ini_find_beside(const struct aux_ini *ini,
                                                const struct aux_ini_entry *neighbour,
                                                const char *key)
{
    AUX_EACH (entry, &ini->entries)
        if (entry->section_line == neighbour->section_line && !strcasecmp(entry->key, key))
            return entry;
    return NULL;
}

struct aux_error *aux_ini_require(const struct aux_ini *ini, const char *section, const char *key,
                                  const struct aux_ini_entry **entry)
{
    *entry = aux_ini_find(ini, section, key);
    if (*entry && *(*entry)->value)
        return NULL;
    return aux_error_create(AUX_ERROR_INPUT, "%s lacks %s= in its [%s] section", ini->name, key,
                            section);
}

/* Other readers take 010 for octal, and a writer may have meant hexadecimal. */
struct aux_error *aux_ini_number(const struct aux_ini *ini, const struct aux_ini_entry *entry,
                                 uint64_t *number)
{
    if (!entry)
        return NULL;
    const char *value = entry->value;
    if (aux_parse_number(value, number) &&
        (*value != '0' || !*number || !strncasecmp(value, "0x", 2)))
        return NULL;
    return aux_error_create(AUX_ERROR_INPUT,
                            "%s, line %u: %s is \"%s\"; write a number, as in 0x1f or 31",
                            ini->name, entry->line, entry->key, value);
}

bool aux_ini_next_item(const char **list, char item[AUX_INI_LINE])
{
    *list += strspn(*list, " \t,");
    const size_t size = strcspn(*list, ",");
    const struct aux_bytes core = trim((struct aux_bytes){(const uint8_t *)*list, size}, blanks);
    snprintf(item, AUX_INI_LINE, "%.*s", (int)core.size, (const char *)core.data);
    *list += size;
    return size;
}
