#include "guard/sql/tokens.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <unistr.h>

#include "base/buffer.h"

#define T(name) PG_QUERY__TOKEN__##name

enum {
    MOST_TOKENS = 1000000,
    DEEPEST = 2000,
    LONGEST_SHOWN = 4000,
};

bool token_is_comment(int kind)
{
    return kind == T(SQL_COMMENT) || kind == T(C_COMMENT);
}

static bool is_value(int kind)
{
    return kind == T(SCONST) || kind == T(USCONST) || kind == T(ICONST) || kind == T(FCONST) ||
           kind == T(BCONST) || kind == T(XCONST);
}

/* Between a pair of brackets. Each operator of one expression may make the tree a step deeper, and
 * so does each JOIN or UNION, which no comma ends. */
typedef struct {
    unsigned joins;
    unsigned operators; /* of the expression that is being read */
    unsigned inner;     /* the depth of the deepest brackets in that */
    unsigned deepest;   /* of the expressions before it */
    bool is_case;
} Nest;

static unsigned depth_of(const Nest *nest)
{
    return nest->joins + MAX(nest->deepest, nest->operators + nest->inner);
}

static void count_token(Nest *nest, int kind)
{
    bool joins = kind == T(UNION) || kind == T(INTERSECT) || kind == T(EXCEPT) || kind == T(JOIN) ||
                 kind == T(BETWEEN);
    if (joins || kind == ',' || kind == ';' || kind == T(AND) || kind == T(OR) || kind == T(WHEN)) {
        nest->deepest = depth_of(nest) - (kind == ';' ? 0 : nest->joins);
        nest->joins = kind == ';' ? 0 : nest->joins + joins;
        nest->operators = nest->inner = 0;
    } else if (!is_value(kind) && kind != T(IDENT) && kind != '.' && kind != T(PARAM)) {
        nest->operators++;
    }
}

/* An upper bound, found before anything recurses. After a dot or AS, a keyword is a name. */
static bool is_shallow(Arena *arena, const Tokens *tokens)
{
    Nest *nests = arena_alloc(arena, (MIN(tokens->list.count, DEEPEST) + 1) * sizeof *nests);
    size_t level = 0;
    int before = 0;
    for_each(token, tokens->list) {
        bool is_name = (before == '.' || before == T(AS)) && token->kind > UINT8_MAX;
        int kind = is_name ? T(IDENT) : token->kind;
        if (token_is_comment(token->kind))
            continue;
        before = kind;
        if (kind == '(' || kind == '[' || kind == T(CASE)) {
            if (level == DEEPEST)
                return false;
            nests[++level] = (Nest){.is_case = kind == T(CASE)};
        } else if (level &&
                   (kind == ')' || kind == ']' || (kind == T(END_P) && nests[level].is_case))) {
            unsigned inner = depth_of(&nests[level--]) + 1;
            nests[level].inner = MAX(nests[level].inner, inner);
        } else {
            count_token(&nests[level], kind);
        }
        if (level + depth_of(&nests[level]) > DEEPEST)
            return false;
    }
    return true;
}

/* A token is taken to end where the next begins, less the space between. */
TokensOutcome tokens_read(Arena *arena, const char *text, Tokens *tokens, SyntaxError *error)
{
    SCOPED(arena_free) Arena own = {0};
    size_t length = strlen(text);
    const PgQuery__ScanResult *scanned = length > LONGEST_SQL ? NULL : tree_scan(&own, text, error);
    if (!scanned && length <= LONGEST_SQL) {
        error->message = arena_copy(arena, error->message);
        return TOKENS_MALFORMED;
    }
    *error = (SyntaxError){"the statement is over Reach's limit of 4 MiB or 1,000,000 tokens; "
                           "send values as parameters or with COPY, or split it"};
    if (!scanned || scanned->n_tokens > MOST_TOKENS)
        return TOKENS_TOO_MANY;
    *tokens =
        (Tokens){text, {list_make(arena, scanned->n_tokens, sizeof(Token)), scanned->n_tokens}};
    for (size_t i = 0; i < scanned->n_tokens; i++) {
        Token token = {(size_t)scanned->tokens[i]->start,
                       i + 1 < scanned->n_tokens ? (size_t)scanned->tokens[i + 1]->start : length,
                       (int)scanned->tokens[i]->token};
        while (token.end > token.start + 1 && isspace((unsigned char)text[token.end - 1]))
            token.end--;
        tokens->list.items[i] = token;
    }
    error->message = "the statement nests deeper than Reach's limit of 2,000 brackets, operators, "
                     "joins and unions; make it flatter, or split it";
    return is_shallow(&own, tokens) ? TOKENS_READ : TOKENS_TOO_MANY;
}

/* The grammar looks one token past these three, and libpg_query shows it a comment there. */
const PgQuery__ParseResult *tokens_parse(Arena *arena, const Tokens *tokens, SyntaxError *error)
{
    char *text = NULL;
    int before = 0;
    for_each(token, tokens->list) {
        if (!token_is_comment(token->kind)) {
            before = token->kind;
        } else if (before == T(NOT) || before == T(NULLS_P) || before == T(WITH)) {
            text = text ?: arena_copy(arena, tokens->text);
            memset(text + token->start, ' ', token->end - token->start);
        }
    }
    return tree_parse_sql(arena, text ?: tokens->text, error);
}

static size_t first_token_from(const Tokens *tokens, size_t place)
{
    size_t low = 0;
    for (size_t high = tokens->list.count; low < high;)
        if (tokens->list.items[(low + high) / 2].start < place)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return low;
}

Tokens tokens_of_statement(const Tokens *tokens, const PgQuery__RawStmt *statement)
{
    size_t start = (size_t)statement->stmt_location;
    size_t first = first_token_from(tokens, start);
    size_t end = statement->stmt_len ? first_token_from(tokens, start + (size_t)statement->stmt_len)
                                     : tokens->list.count;
    return (Tokens){tokens->text, {tokens->list.items + first, end - first}};
}

static bool is_ascii(const char *text, size_t size)
{
    unsigned char all = 0;
    for (size_t i = 0; i < size; i++)
        all |= (unsigned char)text[i];
    return isascii(all);
}

bool text_is_plain(const char *text)
{
    return !strpbrk(text, "\\&") && is_ascii(text, strlen(text));
}

/* No encoding hides a quote, and so a plain string ends at the same byte in all. */
static bool may_hold_other_encoding(const Token *token, const char *start, Lexing lexing)
{
    if (token_is_comment(token->kind))
        return true;
    return token->kind == T(SCONST) && *start != '$' &&
           (!lexing.hides_ascii || (*start == '\'' && lexing.has_standard_strings));
}

const char *tokens_differ_on_server(const Tokens *tokens, Lexing lexing)
{
    for_each(token, tokens->list) {
        const char *start = tokens->text + token->start;
        size_t size = token->end - token->start;
        if (!lexing.has_standard_strings && token->kind == T(SCONST) && *start == '\'' &&
            memchr(start, '\\', size))
            return "with standard_conforming_strings off, Reach cannot tell where a string with a "
                   "backslash ends; write it as E'...', or set that on";
        if (!lexing.is_utf8 &&
            (token->kind == T(UIDENT) ||
             (!is_ascii(start, size) && !may_hold_other_encoding(token, start, lexing))))
            return "unless the client and the database both use UTF8, Reach takes other characters "
                   "than ASCII only in plain strings and in parameters; set client_encoding to "
                   "UTF8";
        if (token->kind == T(IDENT) && u8_check((const uint8_t *)start, size))
            return "a name in the statement is not valid UTF-8; set client_encoding to its "
                   "encoding";
    }
    return NULL;
}

static bool is_portable_comment(const char *start, size_t size)
{
    if (*start == '-')
        return size == 2 || start[2] == ' ' || start[2] == '\t';
    return !strchr("!+M", start[2]) && !memmem(start + 2, size - 2, "/*", 2);
}

static bool is_portable_token(const Token *token, const char *start, size_t size)
{
    static const char *const OPERATORS[] = {"||", "&", "|", "<<", ">>", "~", "->", "->>"};
    if (token_is_comment(token->kind))
        return is_portable_comment(start, size);
    if (token->kind == T(SCONST)) { /* a second part on another line is PostgreSQL's own */
        size_t at = 1;
        while (at < size && (start[at] != '\'' || start[at + 1] == '\''))
            at += start[at] == '\'' ? 2 : 1;
        return *start == '\'' && at + 1 == size;
    }
    if (token->kind == T(IDENT)) { /* MySQL's keywords, after which PostgreSQL sees an alias */
        char word[32];
        snprintf(word, sizeof word, "%.*s", (int)MIN(size, sizeof word), start);
        return fnmatch("@(straight_join|distinctrow|@(high|low)_priority|ignore|sql_@(no_cache|"
                       "cache|calc_found_rows|*_result))",
                       word, FNM_EXTMATCH | FNM_CASEFOLD) != 0;
    }
    if (token->kind == T(Op)) {
        for (size_t i = 0; i < COUNT(OPERATORS); i++)
            if (strlen(OPERATORS[i]) == size && !memcmp(start, OPERATORS[i], size))
                return true;
        return false;
    }
    return token->kind != T(USCONST) && token->kind != T(UIDENT) && token->kind != T(BCONST) &&
           token->kind != T(TYPECAST) && token->kind != T(PARAM) && token->kind != T(ONLY) &&
           token->kind != '[' && token->kind != ':';
}

const char *tokens_differ_in_dialects(const Tokens *tokens)
{
    const char *text = tokens->text;
    bool differs = strchr(text, '\\') || strstr(text, BYTE_ORDER_MARK);
    for (const char *at = text; !differs && (at = strpbrk(at, "\r\n")); at++) {
        const char *line = at + 1 + strspn(at + 1, " \t"); /* a command of SQLite's shell */
        differs =
            (*at == '\r' && at[1] != '\n') || (*line == '.' && isalpha((unsigned char)line[1]));
    }
    for_each(token, tokens->list)
        differs |= !is_portable_token(token, text + token->start, token->end - token->start);
    return differs ? "it may read differently in PostgreSQL, MySQL and SQLite; write it with no "
                     "backslash, backtick, #, @, $, [ ], :, ONLY, keyword of MySQL's own, or "
                     "placeholder such as ? and %s, "
                     "with strings in plain quotes, and without comments"
                   : NULL;
}

const char *tokens_without_values(Arena *arena, const Tokens *tokens)
{
    SCOPED(buffer_free) Buffer shown = {0};
    size_t end = 0;
    bool is_setting = false, are_values = false; /* a setting's value needs no quotes */
    for_each(token, tokens->list) {
        if (token_is_comment(token->kind) || token->kind == ';' || shown.size > LONGEST_SHOWN)
            continue;
        is_setting |= !shown.size && token->kind == T(SET);
        buffer_add(&shown, " ", shown.size && token->start > end);
        bool is_hidden = is_value(token->kind) || (are_values && token->kind != ',');
        are_values |= is_setting && (token->kind == '=' || token->kind == T(TO));
        if (is_hidden)
            buffer_add_text(&shown, "?");
        else
            buffer_add(&shown, tokens->text + token->start,
                       MIN(token->end - token->start, LONGEST_SHOWN));
        end = token->end;
    }
    return arena_copy(arena, buffer_text(&shown));
}

const char *tokens_as_read_only(Arena *arena, const Tokens *tokens)
{
    char *text = arena_copy(arena, tokens->text);
    for_each(token, tokens->list)
        if (token->kind == T(WRITE))
            memcpy(text + token->start, (char[]){'O', 'N', 'L', 'Y', ' '}, strlen("WRITE"));
    return text;
}
