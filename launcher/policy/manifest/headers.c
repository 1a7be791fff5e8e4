#include "policy/manifest/headers.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/strings.h"
#include "policy/manifest/values.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

bool header_is_of_transport(const char *name)
{
    static const char *const NAMES[] = {"connection",     "content-length",   "host",
                                        "http2-settings", "keep-alive",       "te",
                                        "upgrade",        "proxy-connection", "transfer-encoding"};
    for (size_t i = 0; i < COUNT(NAMES); i++)
        if (header_names_alike(name, NAMES[i]))
            return true;
    return false;
}

bool header_names_alike(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b) &&
            (isalnum((unsigned char)*a) || isalnum((unsigned char)*b)))
            return false;
    return *a == *b;
}

const char *header_next_place(Arena *arena, const char **text)
{
    for (const char *at = *text; (at = strchr(at, '{')); at++) {
        size_t length = strspn(at + 1, NAME_CHARACTERS);
        if (length && at[1 + length] == '}') {
            *text = at;
            return arena_slice(arena, at + 1, length);
        }
    }
    return NULL;
}

static const char *check_header(const Entry *entry, Variables earlier)
{
    const char *name = entry->key->text;
    if (fnmatch("+([A-Za-z0-9_.-])", name, FNM_EXTMATCH) != 0)
        return "is no name of a header; use letters, digits and -";
    if (header_is_of_transport(name))
        return "is the guard's own to write; remove it";
    for_each(other, earlier)
        if (header_names_alike(other->name, name))
            return "is there twice; keep one";
    if (entry->value->kind != NODE_SCALAR)
        return "needs a text; put it in quotes, as in \"{TOKEN}\"";
    for (const char *at = entry->value->text; *at; at++)
        if (iscntrl((unsigned char)*at))
            return "has a line break or a control character; write its value on one line";
    return strstr(entry->value->text, "${") ? "has a $ before its place; write {NAME} alone" : NULL;
}

void decode_headers(Value value, void *field)
{
    Variables *headers = field;
    if (value.node->kind == NODE_LIST || value.node->kind == NODE_SCALAR) {
        problem_add(
            &value.manifest->problems, value.line,
            "`headers` takes names and values, such as {Authorization: \"Bearer {TOKEN}\"}");
        return;
    }
    for_each(entry, value.node->entries) {
        const char *fault = check_header(entry, *headers);
        if (fault)
            value_reject((Value){value.manifest, value.key, entry->key, entry->key->line}, "%s",
                         fault);
        else
            list_add(&value.manifest->arena, headers,
                     (Variable){entry->key->text, entry->value->text, entry->key->line});
    }
}
