#include "policy/schema/refs.h"

#include <ctype.h>

#include "base/buffer.h"

enum {
    UNVISITED,
    ON_THE_WAY,
    VISITED,
    LONGEST_CHAIN = 256,
};

/* Of the scheme and the host. */
static size_t origin_size(const char *uri)
{
    size_t size = strcspn(uri, ":/");
    size = uri[size] == ':' ? size + 1 : 0;
    return starts_with(uri + size, "//") ? size + 2 + strcspn(uri + size + 2, "/") : size;
}

/* RFC 3986, section 5.2, for a reference without its fragment. */
static const char *uri_join(Arena *arena, const char *base, const char *reference)
{
    if (!*reference || reference[strcspn(reference, ":/")] == ':')
        return *reference ? reference : base;
    if (starts_with(reference, "//"))
        return arena_format(arena, "%.*s%s", (int)strcspn(base, "/"), base, reference);
    const char *path = base + origin_size(base);
    const char *end = *reference == '/' ? path : strrchr(path, '/') ?: path;
    for (reference += *reference == '/';
         starts_with(reference, "./") || starts_with(reference, "../");
         reference = strchr(reference, '/') + 1)
        if (reference[1] == '.')
            end = memrchr(path, '/', (size_t)(end - path)) ?: path;
    return arena_format(arena, "%.*s/%s", (int)(end - base), base, reference);
}

Resource *links_add_resource(Arena *arena, Links *links, const Resource *outer, const char *id)
{
    Resource *resource = arena_alloc(arena, sizeof *resource);
    resource->uri = uri_join(arena, outer ? outer->uri : "", id);
    resource->earlier = links->resources;
    links->resources = resource;
    return resource;
}

static char *without_percents(Arena *arena, const char *text)
{
    char *plain = arena_copy(arena, text);
    char *to = plain;
    for (; *text; text++) {
        bool is_escape =
            *text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]);
        *to++ = (char)(is_escape ? strtol(arena_slice(arena, text + 1, 2), NULL, 16) : *text);
        text += is_escape ? 2 : 0;
    }
    *to = '\0';
    return plain;
}

/* One name of a JSON Pointer (RFC 6901) in a URI. */
static const char *unescaped(Arena *arena, const char *token)
{
    char *name = without_percents(arena, token);
    for (char *at = name; (at = strchr(at, '~')); at++)
        if (at[1] == '0' || at[1] == '1') {
            *at = at[1] == '0' ? '~' : '/';
            memmove(at + 1, at + 2, strlen(at + 1));
        }
    return name;
}

static const char *upgraded_name(const char *keyword, const char *rest)
{
    return equal(keyword, "items") && rest && isdigit((unsigned char)*rest) ? "prefixItems"
           : equal(keyword, "additionalItems")                              ? "items"
           : equal(keyword, "dependencies")                                 ? "dependentSchemas"
                                                                            : keyword;
}

/* Adds the way that it took to `mended`. */
static const Subschema *follow(Arena *arena, const Subschema *schema, char *pointer, Buffer *mended)
{
    while (schema && pointer) {
        const char *token = strsep(&pointer, "/");
        token = upgraded_name(token, pointer);
        const Rule *rule = subschema_rule(schema, unescaped(arena, token));
        if (!rule || rule->keyword->takes < TAKES_SCHEMA)
            return NULL;
        bool has_one = rule->keyword->takes == TAKES_SCHEMA;
        const char *name = has_one ? "0" : strsep(&pointer, "/");
        if (!name)
            return NULL;
        buffer_add_text(mended, arena_format(arena, has_one ? "/%s" : "/%s/%s", token, name));
        schema = rule_part(rule, unescaped(arena, name));
    }
    return schema;
}

/* A generator may repeat a part along with its `$id`. */
static const char *find_resource(const Links *links, const char *uri, const Resource **found)
{
    *found = NULL;
    for (const Resource *each = links->resources; each; each = each->earlier) {
        if (!equal(each->uri, uri))
            continue;
        if (*found && !json_equal((*found)->json, each->json))
            return "is the `$id` of two schemas; rename one of them";
        *found = each;
    }
    return *found ? NULL
                  : "is not local, and Reach fetches nothing; put it under `$defs`, and write "
                    "\"#/$defs/NAME\"";
}

/* Returns NULL, or what is wrong with it. */
static const char *resolve(const Links *links, const Reference *reference)
{
    SCOPED(arena_free) Arena arena = {0};
    SCOPED(buffer_free) Buffer mended = {0};
    char *fragment = arena_copy(&arena, json_string_value(reference->text));
    const char *address = strsep(&fragment, "#");
    const Resource *resource = reference->resource;
    const char *fault =
        *address ? find_resource(links, uri_join(&arena, resource->uri, address), &resource) : NULL;
    if (fault)
        return fault;
    const Subschema *found = NULL;
    if (!fragment || !*fragment) {
        found = resource->root;
    } else if (*fragment == '/') {
        found = follow(&arena, resource->root, fragment + 1, &mended);
        if (found)
            json_string_set(reference->text,
                            arena_format(&arena, "%s#%s", address, buffer_text(&mended)));
    } else {
        const char *name = without_percents(&arena, fragment);
        for_each(anchor, resource->anchors) {
            if (found && equal(anchor->name, name))
                return "is the anchor of two schemas; rename one of them";
            found = equal(anchor->name, name) ? anchor->schema : found;
        }
    }
    reference->target->schema = (Subschema *)found;
    return found ? NULL : "leads to no schema; put it under `$defs`, and write \"#/$defs/NAME\"";
}

/* Whether it comes back to itself without going into a member of the value. */
static bool loops(Subschema *schema, unsigned length)
{
    if (!schema || schema->visit == VISITED)
        return false;
    if (schema->visit == ON_THE_WAY || length > LONGEST_CHAIN)
        return true;
    bool does_loop = false;
    schema->visit = ON_THE_WAY;
    for_each(rule, schema->rules)
        for_each(part, rule->parts)
            does_loop |= rule->keyword->about == ABOUT_SAME && loops(part->schema, length + 1);
    schema->visit = VISITED;
    return does_loop;
}

void links_resolve(Links *links, Problems *problems)
{
    for_each(reference, links->references) {
        const char *fault = resolve(links, reference);
        if (fault)
            problem_add(problems, reference->line, "`$ref`: `%.200s` %s",
                        json_string_value(reference->text), fault);
    }
    for_each(reference, links->references)
        if (loops(reference->target->schema, 0))
            problem_add(problems, reference->line,
                        "`$ref`: `%.200s` leads back to itself, or through more than %d schemas, "
                        "for one and the same value; refer to it only under `properties` or "
                        "`items`",
                        json_string_value(reference->text), LONGEST_CHAIN);
}
