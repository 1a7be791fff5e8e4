#include "guard/http/fields.h"

#include <ctype.h>

#include "base/strings.h"
#include "policy/manifest/headers.h"

const char *fields_find(Fields fields, const char *name)
{
    for_each(field, fields)
        if (header_names_alike(field->name, name))
            return field->value;
    return NULL;
}

size_t fields_count(Fields fields, const char *name)
{
    size_t count = 0;
    for_each(field, fields)
        count += header_names_alike(field->name, name);
    return count;
}

void fields_remove(Fields *fields, const char *name)
{
    size_t kept = 0;
    for_each(field, *fields)
        if (!header_names_alike(field->name, name))
            fields->items[kept++] = *field;
    fields->count = kept;
}

void fields_set(Arena *arena, Fields *fields, const char *name, const char *value)
{
    fields_remove(fields, name);
    list_add(arena, fields, (Field){name, value});
}

bool is_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_!#$%&'*+.^`|~", *at))
            return false;
    return *text;
}

bool is_field_value(const char *text)
{
    while (*text == '\t' || (*text && !iscntrl((unsigned char)*text)))
        text++;
    return !*text;
}

bool value_lists(const char *value, const char *word)
{
    for (const char *at = value; at; at = strchr(at, ',')) {
        at += strspn(at, ", \t");
        if (strcspn(at, ",; \t") == strlen(word) && strncasecmp(at, word, strlen(word)) == 0)
            return true;
    }
    return false;
}

bool is_grpc(Fields fields)
{
    const char *type = fields_find(fields, "content-type") ?: "";
    return value_lists(type, "application/grpc") || starts_with(type, "application/grpc+");
}
