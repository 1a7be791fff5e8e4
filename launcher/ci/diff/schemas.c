#include "ci/diff/schemas.h"

#include <fnmatch.h>

#include "base/value.h"

#define ANNOTATIONS                                                                                \
    "@($schema|$comment|title|description|default|example?(s)|deprecat*|readOnly|writeOnly|"       \
    "content*|"                                                                                    \
    "id|discriminator|externalDocs|xml|propertyOrdering|enum?*|markdown*|errorMessage)"
/* Beside these, a new keyword may lift another. */
#define LIFTING "@(patternProperties|prefixItems|minContains|$id|$anchor)"
#define NESTED "@(items|additionalProperties|propertyNames|then|else)"

typedef struct {
    Arena *arena;
    Strings found;
} Comparison;

static bool is_like(const char *pattern, const char *keyword)
{
    return fnmatch(pattern, keyword, FNM_EXTMATCH) == 0;
}

static void note(Comparison *comparison, const char *place, const char *what)
{
    list_add(comparison->arena, &comparison->found,
             *place ? arena_format(comparison->arena, "`%s` %s", place, what) : what);
}

static bool has_item(const json_t *list, const json_t *wanted, bool is_type)
{
    const json_t *item;
    for (size_t i = 0; (item = value_item(list, i)); i++)
        if (json_equal(item, wanted) || (is_type && equal(json_string_value(item), "number") &&
                                         equal(json_string_value(wanted), "integer")))
            return true;
    return false;
}

static bool has_all(const json_t *list, const json_t *items, bool is_type)
{
    const json_t *item;
    for (size_t i = 0; (item = value_item(items, i)); i++)
        if (!has_item(list, item, is_type))
            return false;
    return true;
}

/* Whether a keyword with the value `now` refuses all that it did with `then`. */
static bool is_as_strict(const char *keyword, const json_t *now, const json_t *then)
{
    if (!now)
        return (equal(keyword, "required") && !json_array_size(then)) ||
               (equal(keyword, "uniqueItems") && json_is_false(then));
    if (is_like("@(min*|exclusiveMinimum)", keyword) && !json_equal(now, then))
        return json_number_value(now) > json_number_value(then);
    if (is_like("@(max*|exclusiveMaximum)", keyword) && !json_equal(now, then))
        return json_number_value(now) < json_number_value(then);
    if (equal(keyword, "multipleOf"))
        return value_is_multiple(now, then);
    if (is_like("@(type|enum|anyOf)", keyword))
        return has_all(then, now, equal(keyword, "type"));
    if (is_like("@(required|allOf)", keyword))
        return has_all(now, then, false);
    return json_equal(now, then) || (equal(keyword, "uniqueItems") && json_is_true(now));
}

static void compare(Comparison *comparison, const char *place, const json_t *then,
                    const json_t *now);

static const json_t *schema_of_member(const json_t *schema, const char *name)
{
    const json_t *own = json_object_get(json_object_get(schema, "properties"), name);
    if (own || json_object_get(schema, "patternProperties"))
        return own ?: json_true();
    return json_object_get(schema, "additionalProperties") ?: json_true();
}

/* A new name may fill a place in the command, so it counts even where any name was let in. */
static void compare_properties(Comparison *comparison, const char *place, const json_t *then,
                               const json_t *now)
{
    json_t *before = json_object_get(then, "properties");
    const char *name;
    json_t *schema;
    json_object_foreach(before, name, schema)
        compare(comparison, arena_join(comparison->arena, place, ".", name), schema,
                schema_of_member(now, name));
    json_object_foreach(json_object_get(now, "properties"), name, schema)
        if (!json_object_get(before, name) && !json_is_false(schema) && !json_is_true(then))
            note(comparison, arena_join(comparison->arena, place, ".", name), "is a new property");
}

/* Whether a `$ref` can lead into it other than by its place. */
static bool has_name(Arena *arena, const json_t *schema)
{
    const char *text = value_key(arena, schema);
    return strstr(text, "\"$id\":") || strstr(text, "\"$anchor\":");
}

static void compare_definitions(Comparison *comparison, json_t *then, const json_t *now)
{
    const char *name;
    json_t *schema;
    json_object_foreach(then, name, schema) {
        const json_t *other = json_object_get(now, name);
        const char *place = arena_format(comparison->arena, "#%s", name);
        if (other)
            compare(comparison, place, schema, other);
        else if (has_name(comparison->arena, schema))
            note(comparison, place, "is gone, and another schema may have taken its name");
    }
}

static void compare_keyword(Comparison *comparison, const char *place, const char *keyword,
                            json_t *then, const json_t *now)
{
    Arena *arena = comparison->arena;
    if (is_like("@($defs|definitions)", keyword))
        compare_definitions(comparison, then, now);
    else if (is_like(NESTED, keyword))
        compare(
            comparison,
            arena_join(arena, place, ".", equal(keyword, "additionalProperties") ? "*" : keyword),
            then, now ?: json_true());
    else if (!is_as_strict(keyword, now, then))
        note(comparison, place,
             arena_format(arena, "has %s %.300s, in place of %.300s", now ? keyword : "no",
                          now ? value_key(arena, now) : keyword, value_key(arena, then)));
}

static void compare(Comparison *comparison, const char *place, const json_t *then,
                    const json_t *now)
{
    if (json_is_false(now) || json_equal(then, now))
        return;
    if (json_is_false(then)) {
        note(comparison, place, "is let in, and was not");
        return;
    }
    bool tracks =
        json_object_get(then, "unevaluatedItems") || json_object_get(then, "unevaluatedProperties");
    const char *keyword;
    json_t *value;
    compare_properties(comparison, place, then, now);
    json_object_foreach((json_t *)then, keyword, value)
        if (!is_like(ANNOTATIONS, keyword) && !equal(keyword, "properties"))
            compare_keyword(comparison, place, keyword, value, json_object_get(now, keyword));
    json_object_foreach((json_t *)now, keyword, value)
        if (!json_is_true(then) && !is_like(ANNOTATIONS, keyword) &&
            !equal(keyword, "properties") &&
            (tracks ? !json_equal(value, json_object_get(then, keyword))
                    : is_like(LIFTING, keyword) && !json_object_get(then, keyword)))
            note(comparison, place,
                 arena_format(comparison->arena, "has a new %s, which may let more in", keyword));
}

Strings schema_widenings(Arena *arena, const json_t *narrow, const json_t *wide)
{
    SCOPED_JSON json_t *then = value_normal(narrow);
    SCOPED_JSON json_t *now = value_normal(wide);
    const char *text = value_key(arena, then);
    Comparison comparison = {arena};
    /* Where a part is used to refuse, widening it narrows the whole, and the other way round. */
    bool may_invert =
        strstr(text, "\"$ref\":") && (strstr(text, "\"not\":") || strstr(text, "\"oneOf\":") ||
                                      strstr(text, "\"if\":") || strstr(text, "\"maxContains\":"));
    if (may_invert && !json_equal(then, now))
        note(&comparison, "", "has changed, and with its references nobody can say which way");
    else
        compare(&comparison, "", then, now);
    return comparison.found;
}
