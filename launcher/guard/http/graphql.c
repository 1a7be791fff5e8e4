#include "guard/http/graphql.h"

#include <ctype.h>

#include "base/digest.h"
#include "base/fold.h"
#include "base/text.h"
#include "guard/http/fields.h"
#include "guard/http/form.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static GraphqlKind stronger(GraphqlKind a, GraphqlKind b)
{
    return a > b ? a : b;
}

typedef struct {
    const char *text;
    size_t length; /* 0 at the end, and at what parsers may read in different ways */
} Token;

/* Old parsers take a block string for three plain ones. They agree on where it ends unless it holds
 * a quote or a backslash; and a line break is an error to them. */
static size_t string_length(const char *text)
{
    if (starts_with(text, "\"\"\"")) {
        size_t length = 3 + strcspn(text + 3, "\"\\");
        return starts_with(text + length, "\"\"\"") ? length + 3 : 0;
    }
    for (size_t at = 1; text[at] && !strchr("\r\n", text[at]); at++) {
        if (text[at] == '"')
            return at + 1;
        at += text[at] == '\\' && text[at + 1];
    }
    return 0;
}

/* Some parsers end a comment at a lone return or at another of Unicode's line breaks. */
static const char *past_comment(const char *text)
{
    while (*text == '\t' ||
           (*text && !iscntrl((unsigned char)*text) && !starts_with(text, "\xc2\x85") &&
            !starts_with(text, "\xe2\x80\xa8") && !starts_with(text, "\xe2\x80\xa9")))
        text++;
    return !*text || *text == '\n' || starts_with(text, "\r\n") ? text : NULL;
}

static Token next_token(Token last)
{
    const char *at = last.text + last.length;
    for (at += strspn(at, " \t\r\n,"); *at == '#' && past_comment(at); at += strspn(at, " \t\r\n,"))
        at = past_comment(at);
    if (*at == '"')
        return (Token){at, string_length(at)};
    return (Token){at, strspn(at, NAME_CHARACTERS) ?: *at && strchr("{}()[]!$&:=@|.+-", *at)};
}

static bool is_word(Token token, const char *word)
{
    return token.length == strlen(word) && strncasecmp(token.text, word, token.length) == 0;
}

/* The last token of the definition that starts here; of length 0 where it has none. */
static Token end_of_definition(Token token)
{
    for (size_t depth = 0; token.length; token = next_token(token)) {
        depth += strchr("{([", *token.text) != NULL;
        if (strchr("})]", *token.text) && (!depth-- || (!depth && *token.text == '}')))
            return depth ? (Token){token.text} : token;
    }
    return token;
}

/* A name cannot be escaped, so without that word there is no mutation, however a server parses. */
GraphqlKind graphql_document(const char *text, const char *operation)
{
    if (!strcasestr(text, "mutation"))
        return GRAPHQL_QUERY;
    bool has_mutation = false;
    bool names_query = false;
    bool names_mutation = false;
    Token token = next_token((Token){text, starts_with(text, BYTE_ORDER_MARK) ? 3 : 0});
    for (; *token.text; token = next_token(token)) {
        Token name = next_token(token);
        bool is_named = operation && is_word(name, operation);
        if (is_word(token, "mutation")) {
            has_mutation = true;
            names_mutation |= is_named;
        } else if (is_word(token, "query") || is_word(token, "subscription")) {
            names_query |= is_named && strncmp(name.text, operation, name.length) == 0;
        } else if (!is_word(token, "fragment") && !is_word(token, "{")) {
            return GRAPHQL_UNKNOWN;
        }
        if (!(token = end_of_definition(token)).length)
            return has_mutation ? GRAPHQL_MUTATION : GRAPHQL_UNKNOWN;
    }
    return has_mutation && (names_mutation || !names_query) ? GRAPHQL_MUTATION : GRAPHQL_QUERY;
}

/* A server may run the document that it has stored under a hash or an ID, in place of the one sent.
 */
static bool names_other_document(const json_t *extensions, const char *text)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)extensions, key, value)
        if (names_alike(key, "operationId") ||
            (names_alike(key, "persistedQuery") &&
             !equal(json_text_at(value, "sha256Hash"), digest_of(text, strlen(text)).hex)))
            return true;
    return json_is_string(extensions);
}

/* A server may take a key in any letter case. */
static GraphqlKind kind_of_object(const json_t *object, bool is_alone)
{
    const char *document = json_string_at(object, "query");
    const char *operation = is_alone ? json_string_at(object, "operationName") : NULL;
    GraphqlKind kind = document ? graphql_document(document, operation) : GRAPHQL_UNKNOWN;
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value)
        if (equal(key, "extensions") ? names_other_document(value, document ?: "")
                                     : !equal(key, "query") && !equal(key, "operationName") &&
                                           !equal(key, "variables") && !json_is_null(value))
            kind = stronger(kind, GRAPHQL_UNKNOWN);
    return kind;
}

static GraphqlKind kind_of_json(Bytes body, bool is_alone)
{
    SCOPED_JSON json_t *value =
        json_loadb(body.data, body.size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
    if (!json_is_array(value))
        return value ? kind_of_object(value, is_alone) : GRAPHQL_NOTHING;
    GraphqlKind kind = GRAPHQL_NOTHING;
    size_t index;
    json_t *item;
    json_array_foreach(value, index, item)
        kind = stronger(kind, kind_of_object(item, is_alone));
    return kind;
}

static GraphqlKind kind_of_form(Arena *arena, const char *text, bool is_alone)
{
    static const char *const STORED[] = {"id", "documentId", "docId", "queryId", "operationId"};
    Fields form = form_fields(arena, text);
    const char *operation = is_alone && form_values(arena, form, "operationName").count == 1
                                ? fields_find(form, "operationName")
                                : NULL;
    for_each(field, form)
        if (names_alike(field->name, "operationName") && !equal(field->name, "operationName"))
            operation = NULL;
    GraphqlKind kind = GRAPHQL_NOTHING;
    Strings documents = form_values(arena, form, "query");
    for_each(document, documents)
        kind = stronger(kind, graphql_document(*document, operation));
    for (size_t i = 0; i < COUNT(STORED); i++)
        if (form_values(arena, form, STORED[i]).count)
            kind = stronger(kind, GRAPHQL_UNKNOWN);
    if (!is_alone && form_values(arena, form, "extensions").count)
        kind = stronger(kind, GRAPHQL_UNKNOWN);
    return kind;
}

static bool is_utf8(const char *content_type)
{
    for (const char *at = content_type; (at = strcasestr(at, "charset")); at++)
        if (strncasecmp(at + strlen("charset") + strspn(at + strlen("charset"), "=\" "), "utf-8",
                        strlen("utf-8")) != 0)
            return false;
    return true;
}

/* `curl -d` calls its JSON a form, and a server may believe either. */
static GraphqlKind kind_of_body(Arena *arena, GraphqlRequest request)
{
    const char *type = request.content_type ?: "";
    const char *text = request.body.data;
    bool is_alone = !request.query || !*request.query;
    if (!is_utf8(type) || strchr(type, ',') || strcasestr(type, "multipart") ||
        strlen(text) < request.body.size)
        return GRAPHQL_UNKNOWN;
    GraphqlKind kind = kind_of_json(request.body, is_alone);
    if (value_lists(type, "application/graphql")) {
        kind = stronger(kind, graphql_document(text, NULL));
    } else if (!value_lists(type, "application/json")) {
        GraphqlKind own = kind_of_form(arena, text, false);
        bool may_be_json = strchr("[{", text[strspn(text, " \t\r\n" BYTE_ORDER_MARK)]);
        kind = !kind && may_be_json ? stronger(own, GRAPHQL_UNKNOWN) : stronger(kind, own);
    }
    return kind ?: GRAPHQL_UNKNOWN;
}

GraphqlKind graphql_request(GraphqlRequest request)
{
    SCOPED(arena_free) Arena arena = {0};
    GraphqlKind in_url = kind_of_form(&arena, request.query ?: "", !request.body.size);
    GraphqlKind in_body = request.body.size ? kind_of_body(&arena, request) : GRAPHQL_NOTHING;
    return stronger(in_url, in_body);
}
