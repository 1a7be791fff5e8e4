#include "server/tool_list/shapes.h"

#include "base/text.h"
#include "base/value.h"
#include "output/fields.h"
#include "policy/schema/rules.h"

/* References may go round, or fan out. */
enum {
    DEEPEST = 12,
    MOST_PARTS = 5000,
};

typedef struct {
    Arena arena;
    const View *view;
    bool is_scrubbed; /* any name or scalar may give way to a marker */
    size_t parts;
} Projection;

json_t *shape_of_input(const Tool *tool)
{
    const json_t *root = tool->input_schema.root;
    json_t *shape = json_is_object(root) ? json_deep_copy(root) : json_object();
    json_object_set_new(shape, "type", json_string("object"));
    json_object_update_missing_new(shape, json_pack("{s{}}", "properties"));
    json_t *properties = json_object_get(shape, "properties");
    const char *name;
    json_t *property;
    json_object_foreach(properties, name, property)
        if (json_is_boolean(property))
            json_object_set_new(properties, name,
                                json_is_true(property) ? json_object() : json_pack("{s{}}", "not"));
    return shape;
}

/* Its own, or else that of the schema that it refers to. */
static const Rule *rule_of(const Subschema *schema, const char *keyword)
{
    const Rule *own = subschema_rule(schema, keyword);
    const Rule *reference = own ? NULL : subschema_rule(schema, "$ref");
    return reference ? rule_of(reference->parts.items[0].schema, keyword) : own;
}

static json_t *operand_of(const Subschema *schema, const char *keyword)
{
    const Rule *rule = rule_of(schema, keyword);
    return rule ? rule->operand : NULL;
}

static bool is_listed(const View *view, const char *path)
{
    for_each(field, view->fields)
        if (field_within(path, field->text))
            return true;
    return !view->fields.line;
}

static bool leads_to_listed(const View *view, const char *path)
{
    for_each(field, view->fields)
        if (field_within(field->text, path))
            return true;
    return false;
}

static bool is_masked(const View *view, const char *path)
{
    SCOPED(buffer_free) Buffer field = {0};
    fields_add_folded(&field, path, strlen(path));
    for_each(mask, view->masks) {
        SCOPED(buffer_free) Buffer masked = {0};
        fields_add_folded(&masked, mask->field.text, strlen(mask->field.text));
        if (field_has_caseless(buffer_text(&field), buffer_text(&masked)))
            return true;
    }
    return false;
}

static json_t *types_of(const json_t *declared, bool masked, bool scrubbed)
{
    SCOPED(arena_free) Arena arena = {0};
    Strings names = {0};
    const json_t *item;
    for (size_t i = 0; (item = value_item(declared, i)); i++) {
        const char *name = json_string_value(item);
        bool is_number = equal(name, "number") || equal(name, "integer");
        if (masked && (is_number || equal(name, "boolean")))
            name = "string";
        if (!strings_contain(names, name))
            list_add(&arena, &names, name);
        if (scrubbed && is_number && !strings_contain(names, "string"))
            list_add(&arena, &names, "string");
    }
    return names.count == 1 ? json_string(names.items[0]) : json_names(names);
}

static json_t *project(Projection *projection, const Subschema *schema, const char *path,
                       unsigned depth);

static void add_properties(Projection *projection, const Subschema *schema, const char *path,
                           unsigned depth, json_t *shape)
{
    const Rule *declared = rule_of(schema, "properties");
    if (!declared)
        return;
    json_t *properties = json_object();
    SCOPED_JSON json_t *required = json_array();
    for_each(part, declared->parts) {
        const char *inner =
            path ? arena_format(&projection->arena, "%s.%s", path, part->name) : part->name;
        bool stays = is_listed(projection->view, inner);
        if (!stays && !leads_to_listed(projection->view, inner))
            continue;
        json_object_set_new(properties, part->name,
                            project(projection, part->schema, inner, depth + 1));
        bool keeps_name = !path || !is_masked(projection->view, path) ||
                          looks_like_name(part->name, strlen(part->name));
        size_t index;
        json_t *name;
        json_array_foreach(operand_of(schema, "required"), index, name)
            if (stays && keeps_name && !projection->is_scrubbed &&
                equal(json_string_value(name), part->name))
                json_array_append(required, name);
    }
    json_object_set_new(shape, "properties", properties);
    if (json_array_size(required))
        json_object_set(shape, "required", required);
}

/* `path` is NULL for a row. */
static json_t *project(Projection *projection, const Subschema *schema, const char *path,
                       unsigned depth)
{
    json_t *shape = json_pack("{sO* sO*}", "title", operand_of(schema, "title"), "description",
                              operand_of(schema, "description"));
    if (depth > DEEPEST || ++projection->parts > MOST_PARTS)
        return shape;
    bool masked = path && is_masked(projection->view, path);
    json_t *types = operand_of(schema, "type");
    json_t *values = operand_of(schema, "enum");
    const Rule *items = rule_of(schema, "prefixItems") ? NULL : rule_of(schema, "items");
    if (types)
        json_object_set_new(shape, "type", types_of(types, masked, projection->is_scrubbed));
    if (values && json_depth(values) == 1 && !masked && !projection->is_scrubbed)
        json_object_set(shape, "enum", values);
    if (items)
        json_object_set_new(shape, "items",
                            project(projection, items->parts.items[0].schema, path, depth + 1));
    add_properties(projection, schema, path, depth, shape);
    return shape;
}

/* One row, or a list of them. */
static json_t *shape_of_fields(Arena *arena, Texts fields)
{
    json_t *properties = json_object();
    for_each(field, fields)
        json_object_set_new(properties, arena_slice(arena, field->text, strcspn(field->text, ".")),
                            json_object());
    return json_pack("{so s{sO}}", "properties", properties, "items", "properties", properties);
}

json_t *shape_of_output(const Manifest *manifest, const Tool *tool)
{
    Projection projection = {.view = &tool->output.view,
                             .is_scrubbed = tool->run.secrets.count || manifest->redacted.count};
    json_t *shape = tool->output.output_schema.root
                        ? project(&projection, tool->output.output_schema.rules, NULL, 0)
                    : tool->output.view.fields.line
                        ? shape_of_fields(&projection.arena, tool->output.view.fields)
                        : NULL;
    arena_free(&projection.arena);
    return shape;
}
