#include "machine/symbol_text.h"

#include <ctype.h>

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

/* CRLF ends a line, and then an empty one. */
static bool ends_line(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

static void skip(struct aux_bytes *bytes, size_t count)
{
    bytes->data += count;
    bytes->size -= count;
}

static void skip_blanks(struct aux_bytes *line)
{
    while (line->size && is_blank(line->data[0]))
        skip(line, 1);
}

/* Takes a line, without the blanks around it. False at the end of the text. */
static bool next_line(struct aux_cursor *text, struct aux_bytes *line)
{
    const size_t left = aux_cursor_left(text);
    if (!left)
        return false;
    *line = (struct aux_bytes){text->bytes.data + text->position, 0};
    while (line->size < left && !ends_line(line->data[line->size]))
        line->size++;
    aux_cursor_take(text, AUX_MIN(line->size + 1, left));
    while (line->size && is_blank(line->data[line->size - 1]))
        line->size--;
    skip_blanks(line);
    return true;
}

static struct aux_bytes next_word(struct aux_bytes *line)
{
    struct aux_bytes word = {line->data, 0};
    while (word.size < line->size && !is_blank(word.data[word.size]))
        word.size++;
    skip(line, word.size);
    skip_blanks(line);
    return word;
}

static bool next_number(struct aux_bytes *line, int base, uint64_t *number)
{
    const struct aux_bytes word = next_word(line);
    char digits[24] = {0};
    if (!word.size || word.size >= sizeof digits || !isxdigit(word.data[0]))
        return false;
    char *end;
    *number = strtoull(memcpy(digits, word.data, word.size), &end, base);
    return !*end;
}

/* An editor may have put a byte order mark first. */
static struct aux_cursor open_text(struct aux_bytes text)
{
    struct aux_cursor cursor = aux_cursor_over(text);
    if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        aux_cursor_take(&cursor, 3);
    return cursor;
}

struct aux_symbols *aux_perf_map_symbols(struct aux_bytes text)
{
    struct aux_symbols *symbols = aux_symbols_begin();
    struct aux_cursor cursor = open_text(text);
    for (struct aux_bytes line; symbols && next_line(&cursor, &line);) {
        struct aux_listed_symbol symbol = {.list = AUX_LIST_PERF_MAP};
        if (!next_number(&line, 16, &symbol.offset) || !next_number(&line, 16, &symbol.size) ||
            !symbol.size || !line.size)
            continue;
        symbol.name = line;
        symbols = aux_symbols_add(symbols, &symbol);
    }
    return aux_symbols_finish(symbols);
}

/* A line is an address, a type as in nm(1), a name and perhaps a module. */
static bool parse_kallsyms_line(struct aux_bytes line, struct aux_listed_symbol *symbol,
                                bool *in_module)
{
    *symbol = (struct aux_listed_symbol){.list = AUX_LIST_KALLSYMS};
    if (!next_number(&line, 16, &symbol->offset))
        return false;
    const struct aux_bytes type = next_word(&line);
    symbol->name = next_word(&line);
    *in_module = line.size;
    if (type.size != 1 || !symbol->name.size || symbol->name.data[0] == '$')
        return false;
    const int letter = type.data[0];
    symbol->binding = letter == 'W' ? STB_WEAK : isupper(letter) ? STB_GLOBAL : STB_LOCAL;
    return symbol->offset && letter && strchr("TWDB", toupper(letter));
}

struct aux_symbols *aux_kallsyms_symbols(struct aux_bytes text, uint64_t slide)
{
    struct aux_symbols *symbols = aux_symbols_begin();
    struct aux_cursor cursor = open_text(text);
    for (struct aux_bytes line; symbols && next_line(&cursor, &line);) {
        struct aux_listed_symbol symbol;
        bool in_module;
        if (!parse_kallsyms_line(line, &symbol, &in_module) || (in_module && slide))
            continue;
        symbol.offset += slide;
        symbols = aux_symbols_add(symbols, &symbol);
    }
    return aux_symbols_finish(symbols);
}

uint64_t aux_kallsyms_address(struct aux_bytes text, const char *name)
{
    const size_t length = strlen(name);
    if (!length || !text.size)
        return 0;
    struct aux_cursor cursor = open_text(text);
    const uint8_t *first = text.data + cursor.position, *found;
    while (aux_cursor_left(&cursor) &&
           (found = memmem(text.data + cursor.position, aux_cursor_left(&cursor), name, length))) {
        while (found > first && !ends_line(found[-1]))
            found--;
        cursor.position = (size_t)(found - text.data);
        struct aux_bytes line;
        struct aux_listed_symbol symbol;
        bool in_module;
        if (next_line(&cursor, &line) && parse_kallsyms_line(line, &symbol, &in_module) &&
            symbol.name.size == length && memcmp(symbol.name.data, name, length) == 0)
            return symbol.offset;
        first = text.data + cursor.position;
    }
    return 0;
}

/* A line is a name, a size, a count of users, their names, a state and an address. */
bool aux_modules_next(struct aux_cursor *text, struct aux_listed_module *module)
{
    for (struct aux_bytes line; next_line(text, &line);) {
        module->name = next_word(&line);
        if (!next_number(&line, 10, &module->size))
            continue;
        for (int i = 0; i < 3; i++)
            next_word(&line);
        if (next_number(&line, 16, &module->start) && module->start)
            return true;
    }
    return false;
}
