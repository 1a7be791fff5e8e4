#include "server/tool_list/parameters.h"

#include <ctype.h>

#include "base/text.h"
#include "policy/schema/rules.h"

enum {
    LONGEST_NAME = 64
};

/* An API refuses the whole request for one of these at a schema's top, or sees no argument. */
static const char *const NOT_AT_TOP[] = {"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"};

/* The arguments that the branches of a schema declare. */
typedef struct {
    json_t *top;
    json_t *choices; /* from a name to the schemas that it has in any of them */
    json_t *visited;
} Branches;

bool is_api_name(const char *name, const char *others)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(others, *at))
            return false;
    return *name && strlen(name) <= LONGEST_NAME;
}

static size_t index_in(const json_t *list, const json_t *item)
{
    size_t index = 0;
    while (index < json_array_size(list) && !json_equal(json_array_get(list, index), item))
        index++;
    return index;
}

static void add_once(json_t *object, const char *key, json_t *item)
{
    json_object_update_missing_new(object, json_pack("{s[]}", key));
    json_t *list = json_object_get(object, key);
    if (index_in(list, item) == json_array_size(list))
        json_array_append(list, item);
}

/* `always` is false within a branch that a call may leave aside. */
static void gather(Branches *branches, const json_t *schema, bool always)
{
    size_t index;
    const char *name;
    json_t *item;
    json_object_foreach(json_object_get(schema, "properties"), name, item)
        add_once(branches->choices, name, item);
    json_array_foreach(always ? json_object_get(schema, "required") : NULL, index, item)
        add_once(branches->top, "required", item);
    json_array_foreach(json_object_get(schema, "allOf"), index, item)
        gather(branches, item, always);
    for (const char *const *key = (const char *const[]){"anyOf", "oneOf", NULL}; *key; key++) {
        const json_t *list = json_object_get(schema, *key);
        json_array_foreach(list, index, item)
            gather(branches, item, always && json_array_size(list) == 1);
    }
    name = strrchr(json_text_at(schema, "$ref"), '/');
    if (!name || json_object_get(branches->visited, name))
        return;
    json_object_set(branches->visited, name, json_true());
    gather(branches, json_object_get(json_object_get(branches->top, "$defs"), name + 1), always);
}

/* A model sends only the arguments that it finds under `properties`. */
static void list_all_arguments(json_t *top, const json_t *moved)
{
    SCOPED_JSON json_t *choices = json_object();
    SCOPED_JSON json_t *visited = json_object();
    gather(&(Branches){top, choices, visited}, moved, true);
    if (json_is_false(json_object_get(top, "additionalProperties")))
        return;
    size_t index;
    const char *name;
    json_t *item;
    json_t *properties = json_object_get(top, "properties");
    json_object_foreach(choices, name, item)
        if (!json_object_size(json_object_get(properties, name)))
            json_object_set_new(properties, name,
                                json_array_size(item) == 1 ? json_incref(json_array_get(item, 0))
                                                           : json_pack("{sO}", "anyOf", item));
    json_array_foreach(json_object_get(top, "required"), index, item)
        json_object_update_missing_new(properties, json_pack("{s{}}", json_string_value(item)));
}

static void move_odd_names(json_t *top, json_t *moved)
{
    json_t *properties = json_object_get(top, "properties");
    json_t *required = json_object_get(top, "required");
    const char *name;
    json_t *property;
    void *next;
    json_object_foreach_safe(properties, next, name, property)
    {
        if (is_api_name(name, "_.-"))
            continue;
        SCOPED_JSON json_t *text = json_string(name);
        if (json_array_remove(required, index_in(required, text)) == 0)
            add_once(moved, "required", text);
        json_object_update_missing_new(moved, json_pack("{s{}}", "properties"));
        move_member(properties, json_object_get(moved, "properties"), name);
        json_object_del(top, "additionalProperties");
    }
}

/* Generators often make the whole schema one reference. */
static const Subschema *past_references(const Subschema *schema)
{
    const Rule *reference = subschema_rule(schema, "$ref");
    for_each(rule, schema->rules)
        if (rule->keyword->holds && rule != reference && rule->keyword->takes != TAKES_TYPES)
            return schema;
    return reference ? past_references(reference->parts.items[0].schema) : schema;
}

void parameters_add(json_t *definition, const char *key, const Tool *tool, Dialect dialect)
{
    const Schema *schema = &tool->input_schema;
    json_t *top = schema->root ? plain_schema(past_references(schema->rules), schema->root, dialect)
                               : json_object();
    SCOPED_JSON json_t *moved = json_object();
    json_t *about = json_object_get(schema->root, "description");
    if (json_is_string(about))
        json_object_update_missing_new(top, json_pack("{sO}", "description", about));
    json_object_set_new(top, "type", json_string("object"));
    json_object_update_missing_new(top, json_pack("{s{}}", "properties"));
    for (size_t i = 0; i < COUNT(NOT_AT_TOP); i++)
        move_member(top, moved, NOT_AT_TOP[i]);
    list_all_arguments(top, moved);
    if (dialect.refuses_odd_names)
        move_odd_names(top, moved);
    if (tool->description.text && *tool->description.text)
        json_object_set_new(definition, "description", json_string(tool->description.text));
    if (json_object_size(moved)) {
        json_object_del(top, "unevaluatedProperties");
        describe_rules(definition, "The arguments", moved);
    }
    json_object_set_new(definition, key, top);
}
