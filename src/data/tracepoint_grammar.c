#include "data/tracepoint_grammar.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ARGUMENTS = 256,
    /* The library recurses for each bracket, and for each operator of an argument. */
    MAX_DEPTH = 500,
    MAX_OPERATORS = 1000,
};

struct parser {
    char *at; /* Never at a blank. */
    const struct aux_format_outline *outline;
    int long_size;
    unsigned depth, operators;
    bool constant; /* In a table of names, where the library knows fewer operators. */
};

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH and MAX_OPERATORS bound it. */
static bool take_expression(struct parser *parser);
static bool take_operand(struct parser *parser, bool may_index);

static void advance(struct parser *parser, size_t length)
{
    parser->at += length;
    parser->at += strspn(parser->at, " \t");
}

static bool is_at(const struct parser *parser, const char *characters)
{
    return *parser->at && strchr(characters, *parser->at);
}

/* The length of the next token, unless that is quoted, as the library cuts it. */
static size_t token_length(const struct parser *parser)
{
    const char *at = parser->at;
    if (is_at(parser, AUX_FORMAT_WORD))
        return strspn(at, AUX_FORMAT_WORD);
    if (!is_at(parser, "-+|&<>!="))
        return *at != '\0';
    if (at[0] == '-' && at[1] == '>')
        return 2;
    if (at[1] == at[0] && at[0] != '!')
        return is_at(parser, "<>") && at[2] == '=' ? 3 : 2;
    return at[1] == '=' ? 2 : 1;
}

static bool take(struct parser *parser, const char *token)
{
    const size_t length = strlen(token);
    if (strncmp(parser->at, token, length) != 0 || token_length(parser) != length)
        return false;
    advance(parser, length);
    return true;
}

/* `tokens` ends in NULL. */
static bool take_any(struct parser *parser, const char *const *tokens)
{
    while (*tokens && !take(parser, *tokens))
        tokens++;
    return *tokens;
}

#define TAKE_ANY(parser, ...) take_any(parser, (const char *const[]){__VA_ARGS__, NULL})

/* A name or a number. The library puts other text in place of some macros of mac80211. */
static bool take_word(struct parser *parser)
{
    const size_t length = strspn(parser->at, AUX_FORMAT_WORD);
    if (!length || length > AUX_MAX_FORMAT_TOKEN || memmem(parser->at, length, "_PR_FMT", 7) ||
        (length == 3 && memcmp(parser->at, "REC", 3) == 0))
        return false;
    advance(parser, length);
    return true;
}

/* The library ends a string at any control character but a newline, and not at the quote of \\". */
static bool take_quoted(struct parser *parser)
{
    const char *start = parser->at;
    const char quote = *start;
    if (!is_at(parser, "\"'"))
        return false;
    do {
        const char *at = parser->at + 1;
        for (; *at != quote || at[-1] == '\\'; at++)
            if ((*at < ' ' || *at > '~') && *at != '\n')
                return false;
        advance(parser, (size_t)(at + 1 - parser->at));
    } while (quote == '"' && *parser->at == '"');
    return parser->at - start <= AUX_MAX_FORMAT_TOKEN;
}

static bool take_field_name(struct parser *parser, size_t first)
{
    return aux_format_has_field(parser->outline, first, parser->at) && take_word(parser);
}

/* What follows REC. */
static bool take_field(struct parser *parser, bool may_index)
{
    if (parser->constant || !take(parser, "->") || !take_field_name(parser, 0))
        return false;
    if (!may_index || !take(parser, "["))
        return true;
    return (take(parser, "REC") ? take_field(parser, false) : take_word(parser)) &&
           take(parser, "]");
}

static bool take_size(struct parser *parser)
{
    static const struct {
        const char *text;
        int size; /* 0 for that of a long. */
    } types[] = {
        {"sizeof(u8)", 1},
        {"sizeof(u16)", 2},
        {"sizeof(u32)", 4},
        {"sizeof(int)", 4},
        {"sizeof(unsigned)", 4},
        {"sizeof(unsigned int)", 4},
        {"sizeof(long)", 0},
        {"sizeof(unsigned long)", 0},
        {"sizeof(u64)", 8},
        {"sizeof(long long)", 8},
        {"sizeof(unsigned long long)", 8},
    };
    for (size_t i = 0; i < AUX_COUNT(types); i++) {
        const size_t length = strlen(types[i].text);
        if (strncmp(parser->at, types[i].text, length) == 0) {
            memset(parser->at, ' ', length);
            *parser->at = (char)('0' + (types[i].size ? types[i].size : parser->long_size));
            return take_word(parser);
        }
    }
    return false;
}

/* The rest of a call of __print_flags() or __print_symbolic(): `, { 1, "one" }, { 2, "two" })`. */
static bool take_names(struct parser *parser)
{
    const unsigned operators = parser->operators;
    parser->constant = true;
    bool sound = is_at(parser, ",");
    while (sound && take(parser, ",") && take(parser, "{")) {
        sound = take_expression(parser) && take(parser, ",") && !is_at(parser, "-+~") &&
                take_operand(parser, false) && take(parser, "}");
        parser->operators = operators; /* The library keeps only the value of each. */
    }
    parser->constant = false;
    return sound && take(parser, ")");
}

static bool take_call(struct parser *parser)
{
    if (TAKE_ANY(parser, "__get_str", "__get_rel_str", "__get_bitmask", "__get_rel_bitmask",
                 "__get_cpumask", "__get_rel_cpumask", "__get_dynamic_array",
                 "__get_rel_dynamic_array", "__get_dynamic_array_len",
                 "__get_rel_dynamic_array_len", "__get_sockaddr"))
        return take(parser, "(") && take_field_name(parser, parser->outline->common_count) &&
               take(parser, ")");
    if (take(parser, "__print_flags"))
        return take(parser, "(") && take_expression(parser) && take(parser, ",") &&
               take_quoted(parser) && take_names(parser);
    if (take(parser, "__print_symbolic"))
        return take(parser, "(") && take_expression(parser) && take_names(parser);
    if (take(parser, "__builtin_expect"))
        return take(parser, "(") && take_operand(parser, false) && take(parser, ",") &&
               take_word(parser) && take(parser, ")");
    const bool is_array = take(parser, "__print_array");
    return (is_array || TAKE_ANY(parser, "__print_hex", "__print_hex_str")) && take(parser, "(") &&
           take_expression(parser) && take(parser, ",") && take_expression(parser) &&
           (!is_array || (take(parser, ",") && take_expression(parser))) && take(parser, ")");
}

/* Takes all of `unsigned long *)`, or nothing. */
static bool take_type(struct parser *parser)
{
    struct parser ahead = *parser;
    if (!take_word(&ahead))
        return false;
    while (take_word(&ahead))
        continue;
    take(&ahead, "*");
    if (!take(&ahead, ")"))
        return false;
    *parser = ahead;
    return true;
}

/* What follows a bracket. To the library, `(a)` is a cast exactly if an operand comes next. */
static bool take_bracketed(struct parser *parser, bool may_index)
{
    struct parser ahead = *parser;
    if (take(&ahead, "REC") && take(&ahead, ")")) {
        *parser = ahead;
        return take_field(parser, may_index);
    }
    if (!take_type(parser))
        return take_expression(parser) && take(parser, ")");
    return !is_at(parser, AUX_FORMAT_WORD "(\"'") || take_operand(parser, may_index);
}

static bool is_at_call(const struct parser *parser)
{
    struct parser ahead = *parser;
    return take_word(&ahead) && is_at(&ahead, "(");
}

static bool take_bare_operand(struct parser *parser, bool may_index)
{
    if (TAKE_ANY(parser, "-", "+", "~") || (!parser->constant && take(parser, "!")))
        return take_operand(parser, true);
    if (take(parser, "("))
        return take_bracketed(parser, may_index);
    if (take(parser, "REC"))
        return take_field(parser, may_index);
    if (is_at_call(parser))
        return take_size(parser) || (!parser->constant && take_call(parser));
    return is_at(parser, "\"'") ? take_quoted(parser) : take_word(parser);
}

static bool take_operand(struct parser *parser, bool may_index)
{
    const unsigned depth = parser->depth++;
    const bool taken = depth < MAX_DEPTH && take_bare_operand(parser, may_index);
    parser->depth = depth;
    return taken;
}

static bool take_bare_divisor(struct parser *parser)
{
    if (take(parser, "REC"))
        return take_field(parser, false);
    return take_size(parser) ||
           (is_at(parser, AUX_FORMAT_DIGITS) && strtoull(parser->at, NULL, 0) && take_word(parser));
}

/* The library divides constants as it parses, and reads `a / b / c` as `a / (b / c)`. */
static bool take_divisor(struct parser *parser)
{
    unsigned brackets = 0;
    while (brackets < MAX_DEPTH && take(parser, "("))
        brackets++;
    if (!take_bare_divisor(parser))
        return false;
    while (brackets && take(parser, ")"))
        brackets--;
    return !brackets && !is_at(parser, "*/%");
}

/* Takes an operator and its other operands. False, with `*ended` set, if none comes next. */
static bool take_operation(struct parser *parser, bool *ended)
{
    if (TAKE_ANY(parser, "|", "&", "<<", ">>", "+", "-", "||", "&&", "==", "!=", "<", "<=", ">") ||
        (!parser->constant && TAKE_ANY(parser, ">=", "*", "^")))
        return take_operand(parser, true);
    if (!parser->constant && TAKE_ANY(parser, "/", "%"))
        return take_divisor(parser);
    /* The library follows a null pointer at a subscript that comes right after the colon. */
    if (!parser->constant && take(parser, "?"))
        return take_expression(parser) && take(parser, ":") && take_operand(parser, false);
    *ended = true;
    return false;
}

static bool take_expression(struct parser *parser)
{
    bool ended = false;
    if (take_operand(parser, true))
        while (parser->operators++ < MAX_OPERATORS && take_operation(parser, &ended))
            continue;
    parser->operators -= ended;
    return ended;
}
/* NOLINTEND(misc-no-recursion) */

bool aux_format_admit_print(char *format, const struct aux_format_outline *outline, int long_size)
{
    struct parser parser = {
        .at = format + outline->print_at, .outline = outline, .long_size = long_size};
    if (!take_quoted(&parser))
        return false;
    for (unsigned count = 0; take(&parser, ","); count++) {
        parser.operators = 0;
        if (count == MAX_ARGUMENTS || !take_expression(&parser))
            return false;
    }
    return !*parser.at || strcmp(parser.at, "\n") == 0;
}
