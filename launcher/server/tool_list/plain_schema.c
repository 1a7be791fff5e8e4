#include "server/tool_list/plain_schema.h"

#include <ctype.h>

#include "base/value.h"
#include "policy/schema/rules.h"

enum {
    LONGEST_CHAIN = 200 /* of references, each within the target of the last */
};

typedef struct {
    Arena arena;
    Dialect dialect;
    json_t *names;       /* from a target's address to its name */
    json_t *definitions; /* null while one is being written */
    unsigned chain;
    size_t loosened; /* how many rules have gone into descriptions */
} Writer;

/* Each has done its work once the references are resolved. */
static const char *DROPPED[] = {"$schema",     "$id", "$anchor",      "$defs",
                                "definitions", "id",  "discriminator"};
static const char *TEXTS[] = {"title", "description", "$comment", "contentEncoding",
                              "contentMediaType"};
static const char *FLAGS[] = {"deprecated", "readOnly", "writeOnly"};
/* Where a part of these takes more, the whole may take less. */
static const char *REVERSING[] = {"not", "if", "oneOf"};

#define IS_AMONG(names, name) strings_contain((Strings){names, COUNT(names)}, name)

static json_t *write_schema(Writer *writer, const Subschema *schema, json_t *source);

void describe_rules(json_t *object, const char *subject, const json_t *rules)
{
    SCOPED_MEMORY char *text = json_line(rules);
    const char *before = json_text_at(object, "description");
    json_object_set_new(object, "description",
                        json_sprintf("%s%s%s must also fit this JSON Schema: %s", before,
                                     *before ? "\n" : "", subject, text));
}

static bool is_rich_pattern(const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        if (starts_with(at, "(?<") && at[3] != '=' && at[3] != '!')
            return true;
        if (starts_with(at, "[^]") || starts_with(at, "[]"))
            return true;
        if (*at != '\\' || !at[1])
            continue;
        at++;
        if ((isalpha((unsigned char)*at) && !strchr("AbBdDfnrsStuvwWxZ", *at)) ||
            (strchr("ux", *at) && at[1] == '{'))
            return true;
    }
    return false;
}

static bool has_rich_pattern(const Rule *rule)
{
    for_each(part, rule->parts)
        if (part->pattern.text && is_rich_pattern(part->pattern.text))
            return true;
    return false;
}

/* The last word of the reference, as far as it needs no escape. */
static const char *new_name(Writer *writer, const char *reference)
{
    const char *word = reference + strlen(reference);
    while (word > reference && (isalnum((unsigned char)word[-1]) || strchr("_-", word[-1])))
        word--;
    const char *name = *word ? word : "schema";
    for (size_t i = json_object_size(writer->definitions);
         json_object_get(writer->definitions, name); i++)
        name = arena_format(&writer->arena, "%s_%zu", word, i);
    return name;
}

/* NULL where it cannot be followed. */
static json_t *write_reference(Writer *writer, const Rule *rule)
{
    const Subschema *target = rule->parts.items[0].schema;
    const char *address = arena_format(&writer->arena, "%p", (const void *)target);
    const char *name = json_text_at(writer->names, address);
    if (!*name && writer->chain < LONGEST_CHAIN) {
        name = new_name(writer, json_string_value(rule->operand));
        json_object_set_new(writer->names, address, json_string(name));
        json_object_set_new(writer->definitions, name, json_null());
        writer->chain++;
        json_object_set_new(writer->definitions, name, write_schema(writer, target, NULL));
        writer->chain--;
    }
    return *name ? json_sprintf("#/$defs/%s", name) : NULL;
}

static bool is_unfinished(const Writer *writer, const json_t *reference)
{
    return json_is_null(
        json_object_get(writer->definitions, strrchr(json_string_value(reference), '/') + 1));
}

static json_t *without_repeats(const json_t *names)
{
    SCOPED_JSON json_t *seen = json_object();
    json_t *list = json_array();
    size_t index;
    json_t *name;
    json_array_foreach(names, index, name) {
        if (!json_object_get(seen, json_string_value(name)))
            json_array_append(list, name);
        json_object_set(seen, json_string_value(name), name);
    }
    return list;
}

/* Reach takes any value for a note, and an API only what the standard's own schema does. */
static json_t *write_note(Writer *writer, const char *keyword, json_t *value)
{
    if (IS_AMONG(TEXTS, keyword))
        return json_is_null(value) ? NULL : json_string(value_spelling(&writer->arena, value));
    if (equal(keyword, "examples") && !json_is_array(value))
        return json_pack("[O]", value);
    bool is_wrong = IS_AMONG(FLAGS, keyword)
                        ? !json_is_boolean(value)
                        : equal(keyword, "contentSchema") && !json_is_object(value);
    return is_wrong ? NULL : json_incref(value);
}

static json_t *write_parts(Writer *writer, const Rule *rule)
{
    bool is_list = rule->keyword->takes == TAKES_SCHEMA_LIST;
    json_t *parts = is_list ? json_array() : json_object();
    for_each(part, rule->parts) {
        json_t *source = is_list ? json_array_get(rule->operand, json_array_size(parts))
                                 : json_object_get(rule->operand, part->name);
        json_t *written = write_schema(writer, part->schema, source);
        if (is_list)
            json_array_append_new(parts, written);
        else
            json_object_set_new(parts, part->name, written);
    }
    return parts;
}

/* NULL where there is nothing to write. */
static json_t *write_operand(Writer *writer, const Rule *rule)
{
    const char *keyword = rule->keyword->name;
    switch (rule->keyword->takes) {
    case TAKES_REFERENCE:
        return write_reference(writer, rule);
    case TAKES_SCHEMA:
        return json_is_boolean(rule->operand) && ends_with(keyword, "Properties")
                   ? rule->operand
                   : write_schema(writer, rule->parts.items[0].schema, rule->operand);
    case TAKES_SCHEMA_LIST:
    case TAKES_NAMED_SCHEMAS:
    case TAKES_PATTERNED_SCHEMAS:
        return write_parts(writer, rule);
    case TAKES_NAMES:
    case TAKES_TYPES:
        return json_is_array(rule->operand) ? without_repeats(rule->operand)
                                            : json_incref(rule->operand);
    default:
        return write_note(writer, keyword, rule->operand);
    }
}

static void write_rule(Writer *writer, const Rule *rule, json_t *shape, json_t *described)
{
    const char *keyword = rule->keyword->name;
    size_t loosened = writer->loosened;
    json_t *operand = IS_AMONG(DROPPED, keyword) ? NULL : write_operand(writer, rule);
    if (!operand)
        return;
    if (writer->loosened > loosened && equal(keyword, "oneOf") && !json_object_get(shape, "anyOf"))
        keyword = "anyOf";
    bool is_refused = (writer->dialect.refuses_rich_patterns && has_rich_pattern(rule)) ||
                      (writer->dialect.refuses_rich_references &&
                       rule->keyword->takes == TAKES_REFERENCE && is_unfinished(writer, operand)) ||
                      (writer->loosened > loosened && IS_AMONG(REVERSING, keyword));
    writer->loosened += is_refused;
    json_object_set_new(is_refused ? described : shape, keyword, operand);
}

static bool is_for_arrays(const json_t *shape)
{
    const json_t *type;
    for (size_t i = 0; (type = value_item(json_object_get(shape, "type"), i)); i++)
        if (equal(json_string_value(type), "array"))
            return true;
    return false;
}

/* Every array gets `items`, and the end of a tuple is said by `maxItems`. */
static void complete_array(const Subschema *schema, json_t *shape)
{
    const Rule *rest = subschema_rule(schema, "items");
    size_t length = json_array_size(json_object_get(shape, "prefixItems"));
    if (rest && rest->parts.items[0].schema->is_false) {
        json_object_del(shape, "items");
        if (!json_object_get(shape, "maxItems") || json_count_at(shape, "maxItems") > length)
            json_object_set_new(shape, "maxItems", json_integer((json_int_t)length));
    }
    if (is_for_arrays(shape) || length)
        json_object_update_missing_new(shape, json_pack("{s{}}", "items"));
}

static void isolate_reference(json_t *shape)
{
    json_t *reference = json_object_get(shape, "$ref");
    size_t notes = (json_object_get(shape, "description") ? 1U : 0U) +
                   (json_object_get(shape, "default") ? 1U : 0U);
    if (!reference || json_object_size(shape) == 1 + notes)
        return;
    const char *keyword = json_object_get(shape, "anyOf") ? "allOf" : "anyOf";
    json_object_update_missing_new(shape, json_pack("{s[]}", keyword));
    json_array_append_new(json_object_get(shape, keyword), json_pack("{sO}", "$ref", reference));
    json_object_del(shape, "$ref");
}

void move_member(json_t *from, json_t *to, const char *key)
{
    json_object_set(to, key, json_object_get(from, key));
    json_object_del(from, key);
}

/* What stays must not refuse the members that a described rule lets in. */
static void add_described(json_t *shape, json_t *described)
{
    if (json_object_get(described, "if")) {
        move_member(shape, described, "then");
        move_member(shape, described, "else");
    }
    if (json_object_get(described, "patternProperties"))
        json_object_del(shape, "additionalProperties");
    json_object_del(shape, "unevaluatedProperties");
    describe_rules(shape, "It", described);
}

static json_t *write_schema(Writer *writer, const Subschema *schema, json_t *source)
{
    json_t *shape = schema->is_false ? json_pack("{s{}}", "not") : json_object();
    SCOPED_JSON json_t *described = json_object();
    for_each(rule, schema->rules)
        write_rule(writer, rule, shape, described);
    const char *key;
    json_t *note;
    json_object_foreach(source, key, note)
        if (starts_with(key, "x-"))
            json_object_set(shape, key, note);
    if (json_object_size(described))
        add_described(shape, described);
    complete_array(schema, shape);
    if (writer->dialect.refuses_rich_references)
        isolate_reference(shape);
    return shape;
}

json_t *plain_schema(const Subschema *root, json_t *source, Dialect dialect)
{
    SCOPED_JSON json_t *names = json_object();
    SCOPED_JSON json_t *definitions = json_object();
    Writer writer = {.dialect = dialect, .names = names, .definitions = definitions};
    json_t *shape = write_schema(&writer, root, source);
    if (json_object_size(definitions))
        json_object_set(shape, "$defs", definitions);
    arena_free(&writer.arena);
    return shape;
}
