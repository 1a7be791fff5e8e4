/* No tree is turned into text again, since that text might read otherwise. A guess at where the
 * query lies is parsed, and taken only if its tree is the same, to the last location. */
#include "guard/sql/excerpt.h"

#include "base/file.h"

#define T(name) PG_QUERY__TOKEN__##name

enum {
    MOST_STARTS = 6
};

static Bytes packed(Arena *arena, const SqlNode *node)
{
    size_t size = protobuf_c_message_get_packed_size(&node->base);
    Bytes bytes = {arena_alloc(arena, size), size};
    protobuf_c_message_pack(&node->base, (uint8_t *)bytes.data);
    return bytes;
}

static const char *if_it_is(Arena *arena, const char *text, size_t start, size_t end, Bytes wanted)
{
    SCOPED(arena_free) Arena own = {0};
    char *guess = memset(arena_slice(&own, text, end), ' ', start);
    Tokens tokens;
    SyntaxError error;
    const PgQuery__ParseResult *tree = tokens_read(&own, guess, &tokens, &error) == TOKENS_READ
                                           ? tokens_parse(&own, &tokens, &error)
                                           : NULL;
    Bytes found = tree && tree->n_stmts == 1 ? packed(&own, tree->stmts[0]->stmt) : (Bytes){0};
    return found.data && found.size == wanted.size && !memcmp(found.data, wanted.data, found.size)
               ? arena_copy(arena, guess)
               : NULL;
}

static bool may_begin_query(int kind)
{
    return kind == T(SELECT) || kind == T(VALUES) || kind == T(TABLE) || kind == T(WITH) ||
           kind == T(INSERT) || kind == T(UPDATE) || kind == T(DELETE_P) || kind == T(MERGE) ||
           kind == '(';
}

/* It ends with the text, or before WITH DATA and the like. That of a COPY is in brackets. */
const char *excerpt_of_query(Arena *arena, const Tokens *tokens, const SqlNode *query)
{
    size_t starts[MOST_STARTS], count = 0, depth = 0;
    size_t opening = 0, closing = 0, last_with = 0;
    for_each(token, tokens->list) {
        if (!depth && may_begin_query(token->kind) && count < MOST_STARTS)
            starts[count++] = token->start;
        if (!depth && token->kind == T(WITH))
            last_with = token->start;
        if (token->kind == '(' && !depth++)
            opening = opening ?: token->end;
        if (token->kind == ')' && !--depth)
            closing = closing ?: token->start;
    }
    Bytes wanted = packed(arena, query);
    const char *text = tokens->text;
    const char *found = closing ? if_it_is(arena, text, opening, closing, wanted) : NULL;
    for (size_t i = 0; i < count && !found; i++) {
        found = if_it_is(arena, text, starts[i], strlen(text), wanted);
        if (!found && last_with > starts[i])
            found = if_it_is(arena, text, starts[i], last_with, wanted);
    }
    return found;
}

const char *excerpt_of_prepare(Arena *arena, const char *text)
{
    Tokens tokens;
    size_t words = 0;
    if (tokens_read(arena, text, &tokens, &(SyntaxError){0}) != TOKENS_READ)
        return NULL;
    for_each(token, tokens.list)
        if (!token_is_comment(token->kind) && token->kind != ';' && ++words == 3)
            return text + token->start;
    return NULL;
}
