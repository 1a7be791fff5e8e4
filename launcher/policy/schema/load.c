/* From a schema's YAML to its rules. */
#include "base/value.h"
#include "policy/schema/drafts.h"
#include "policy/schema/formats.h"
#include "policy/schema/refs.h"
#include "policy/yaml/syntax.h"

typedef struct {
    Problems *problems;
    Problems *warnings;
    Arena *arena;
    Resource *resource;
    Links links;
} Loader;

static const char *const TYPES[] = {"object",  "array",   "string", "number",
                                    "integer", "boolean", "null"};

static Subschema *load_schema(Loader *loader, const Node *node, json_t *json);

static bool is_name_list(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return json_is_array(list);
}

static bool holds_name_lists(json_t *object)
{
    const char *name;
    json_t *list;
    json_object_foreach(object, name, list)
        if (!is_name_list(list))
            return false;
    return json_is_object(object);
}

/* NULL where the operand has the right shape; else that shape. */
static const char *wanted_shape(Takes takes, json_t *operand)
{
    switch (takes) {
    case TAKES_ANYTHING:
    case TAKES_SCHEMA:
        return NULL;
    case TAKES_FLAG:
        return json_is_boolean(operand) ? NULL : "true or false";
    case TAKES_NUMBER:
        return json_is_number(operand) ? NULL : "a number";
    case TAKES_DIVISOR:
        return json_number_value(operand) > 0 ? NULL : "a number above 0";
    case TAKES_COUNT:
        return json_is_integer(operand) && json_integer_value(operand) >= 0 ? NULL
                                                                            : "a whole number";
    case TAKES_LIST:
        return json_is_array(operand) ? NULL : "a list, such as [a, b]";
    case TAKES_NAMES:
        return is_name_list(operand)
                   ? NULL
                   : "a list of names, such as [a, \"1\"], in the schema of their object";
    case TAKES_NAMED_NAMES:
        return holds_name_lists(operand) ? NULL : "lists of names, such as {a: [b, c]}";
    case TAKES_TYPES:
        return json_is_array(operand) && !json_array_size(operand) ? "at least one type" : NULL;
    case TAKES_SCHEMA_LIST:
        return json_array_size(operand) ? NULL : "a list of one or more schemas";
    case TAKES_NAMED_SCHEMAS:
    case TAKES_PATTERNED_SCHEMAS:
        return json_is_object(operand) ? NULL : "a mapping from names to schemas";
    default:
        return json_is_string(operand) ? NULL : "text; put quotes around it";
    }
}

static void load_type(Loader *loader, const Node *node, json_t *json)
{
    for (size_t i = 0; i < COUNT(TYPES); i++)
        if (node->kind == NODE_SCALAR && strcasecmp(node->text, TYPES[i]) == 0) {
            json_string_set(json, TYPES[i]);
            return;
        }
    Spelling spelling = {.typed = node->text};
    for (size_t i = 0; i < COUNT(TYPES); i++)
        spelling_offer(&spelling, TYPES[i]);
    problem_add(loader->problems, node->line,
                "`%.80s` is not a type: use object, array, string, number, integer, boolean or "
                "\"null\" in quotes%s",
                node->text, spelling_advice(loader->arena, &spelling, ""));
}

static Regex load_pattern(Loader *loader, const Node *node)
{
    Regex regex = {node->text, node->line};
    const char *fault = regex_compile(loader->arena, &regex, REGEX_SEARCH);
    if (fault)
        problem_add(loader->problems, node->line, "`%.200s` %s", node->text, fault);
    return regex;
}

/* Beside a `pattern`, as zod writes it, a format is only that pattern's name. */
static void load_format(Loader *loader, json_t *schema, const Node *node)
{
    const Format *format = format_find(node->text);
    if (format)
        json_string_set(json_object_get(schema, "format"), format->name);
    else if (!json_object_get(schema, "pattern"))
        problem_add(loader->warnings, node->line,
                    "the format `%.80s` is only a note, which Reach does not check%s", node->text,
                    format_advice(loader->arena, node->text));
}

static void load_parts(Loader *loader, Rule *rule, const Node *node)
{
    for_each(entry, node->entries) {
        Part part = {entry->key ? entry->key->text : NULL};
        if (entry->key && rule->keyword->takes == TAKES_PATTERNED_SCHEMAS)
            part.pattern = load_pattern(loader, entry->key);
        part.schema = load_schema(loader, entry->value,
                                  part.name ? json_object_get(rule->operand, part.name)
                                            : json_array_get(rule->operand, rule->parts.count));
        list_add(loader->arena, &rule->parts, part);
    }
}

static void load_operand(Loader *loader, Subschema *schema, Rule *rule, const Node *node)
{
    Arena *arena = loader->arena;
    switch (rule->keyword->takes) {
    case TAKES_TYPES:
        if (node->kind != NODE_LIST)
            load_type(loader, node, rule->operand);
        for (size_t i = 0; node->kind == NODE_LIST && i < node->entries.count; i++)
            load_type(loader, node->entries.items[i].value, json_array_get(rule->operand, i));
        break;
    case TAKES_NAMES:
        for_each(name, node->entries)
            if (name->value->is_plain && syntax_lookalike(name->value->text))
                problem_add(loader->problems, name->value->line,
                            "the name `%.80s` holds %s. If it is meant, put the name in quotes",
                            name->value->text, syntax_lookalike(name->value->text));
        break;
    case TAKES_PATTERN:
        list_add(arena, &rule->parts, (Part){.pattern = load_pattern(loader, node)});
        break;
    case TAKES_ANCHOR:
        list_add(arena, &loader->resource->anchors, (Part){node->text, .schema = schema});
        break;
    case TAKES_REFERENCE:
        list_add(arena, &rule->parts, (Part){0});
        list_add(arena, &loader->links.references,
                 (Reference){rule->parts.items, rule->operand, node->line, loader->resource});
        break;
    case TAKES_SCHEMA:
        list_add(arena, &rule->parts, (Part){.schema = load_schema(loader, node, rule->operand)});
        break;
    default:
        if (rule->keyword->takes > TAKES_SCHEMA)
            load_parts(loader, rule, node);
    }
}

static const Keyword *find_keyword(Loader *loader, const Node *key)
{
    const Keyword *known = keyword_named(key->text);
    if (known || starts_with(key->text, "x-") || loader->problems->overflowed)
        return known;
    Spelling spelling = {.typed = key->text};
    for (const Keyword *keyword = KEYWORDS; keyword->name; keyword++)
        spelling_offer(&spelling, keyword->name);
    if (spelling.distance > 2)
        spelling.best = NULL;
    problem_add(loader->problems, key->line,
                "Reach does not know the schema keyword `%.80s`, so its rule would not hold%s",
                key->text,
                spelling_advice(loader->arena, &spelling,
                                "; remove it, or start its name with x- if it is only a note"));
    return NULL;
}

/* A number in quotes means the same where only a number can stand. */
static json_t *operand_of(const Keyword *keyword, json_t *schema)
{
    bool takes_number = keyword->takes >= TAKES_NUMBER && keyword->takes <= TAKES_COUNT;
    SCOPED_JSON json_t *unquoted =
        takes_number ? json_loads(json_text_at(schema, keyword->name), JSON_DECODE_ANY, NULL)
                     : NULL;
    if (json_is_number(unquoted))
        json_object_set_new(schema, keyword->name, value_normal(unquoted));
    return json_object_get(schema, keyword->name);
}

/* For a keyword in another letter case, which a client would not know. */
static bool respell(Loader *loader, const Keyword *keyword, const Node *key, json_t *schema)
{
    if (json_object_get(schema, keyword->name)) {
        problem_add(loader->problems, key->line,
                    "duplicate key: `%s` is the same as `%s`; keep one of them", key->text,
                    keyword->name);
        return false;
    }
    json_object_set(schema, keyword->name, json_object_get(schema, key->text));
    return json_object_del(schema, key->text) == 0;
}

static void load_rule(Loader *loader, Subschema *schema, const Entry *entry, json_t *json)
{
    const Keyword *keyword = find_keyword(loader, entry->key);
    if (!keyword)
        return;
    if (!equal(keyword->name, entry->key->text) && !respell(loader, keyword, entry->key, json))
        return;
    Rule rule = {keyword, entry->key->line, operand_of(keyword, json)};
    const char *shape = wanted_shape(keyword->takes, rule.operand);
    if (shape) {
        problem_add(loader->problems, rule.line, "`%s` takes %s", keyword->name, shape);
        return;
    }
    if (keyword->takes == TAKES_FORMAT)
        load_format(loader, json, entry->value);
    load_operand(loader, schema, &rule, entry->value);
    schema->tracks_members |= starts_with(keyword->name, "unevaluated");
    list_add(loader->arena, &schema->rules, rule);
}

static int by_keyword(const void *a, const void *b)
{
    return (int)(((const Rule *)a)->keyword - ((const Rule *)b)->keyword);
}

static Subschema *load_schema(Loader *loader, const Node *node, json_t *json)
{
    Subschema *schema = arena_alloc(loader->arena, sizeof *schema);
    *schema = (Subschema){node->line, json_is_false(json)};
    if (!json_is_object(json) && !json_is_boolean(json))
        problem_add(loader->problems, node->line, "expected a schema, such as {type: string}%s",
                    json_is_array(json) ? "; a list of them goes under prefixItems or anyOf"
                    : json_is_string(json) && !node->is_plain
                        ? ", or true or false; remove its quotes"
                        : "");
    if (!json_is_object(json))
        return schema;
    Resource *outer = loader->resource;
    if (!outer || tree_get(node, "$id")) {
        loader->resource =
            links_add_resource(loader->arena, &loader->links, outer, json_text_at(json, "$id"));
        loader->resource->json = json;
        loader->resource->root = schema;
    }
    for_each(entry, node->entries)
        load_rule(loader, schema, entry, json);
    loader->resource = outer;
    if (schema->rules.count)
        qsort(schema->rules.items, schema->rules.count, sizeof(Rule), by_keyword);
    return schema;
}

Schema schema_load(const Node *node, int line, Problems *problems, Problems *warnings)
{
    Loader loader = {problems, warnings, problems->arena};
    node = schema_upgrade(node, problems, warnings);
    SCOPED_JSON json_t *as_written = tree_to_json(node);
    json_t *root = value_normal(as_written);
    Schema schema = {root, line, load_schema(&loader, node, root)};
    links_resolve(&loader.links, problems);
    return schema;
}

bool schema_has_property(const json_t *schema, const char *name)
{
    return json_object_get(json_object_get(schema, "properties"), name) != NULL;
}
