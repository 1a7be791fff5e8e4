#include "policy/schema/drafts.h"

#include <fnmatch.h>

#include "base/text.h"
#include "policy/schema/rules.h"
#include "policy/yaml/scalars.h"

/* Without a `$schema` it is 2020-12, along with the older forms that can mean only one thing. */
typedef enum {
    DRAFT_04,
    DRAFT_06,
    DRAFT_07,
    DRAFT_2019,
    DRAFT_2020,
    DRAFT_UNDECLARED,
} Draft;

static const struct {
    const char *name;
    const char *address;
    const char *new_rules; /* the keywords that the drafts before it would ignore */
} DRAFTS[] = {
    [DRAFT_04] = {"draft-04", "json-schema.org/draft-04/schema", ""},
    [DRAFT_06] = {"draft-06", "json-schema.org/draft-06/schema", "@(const|contains|propertyNames)"},
    [DRAFT_07] = {"draft-07", "json-schema.org/draft-07/schema", "@(if|then|else)"},
    [DRAFT_2019] = {"2019-09", "json-schema.org/draft/2019-09/schema",
                    "@(dependent*|unevaluated*|m??Contains)"},
    [DRAFT_2020] = {"2020-12", "json-schema.org/draft/2020-12/schema", "prefixItems"},
};

typedef struct {
    Problems *problems;
    Problems *warnings;
    Arena *arena;
    int contains_line, unevaluated_items_line; /* in 2019-09 */
} Upgrade;

/* One schema on its way. */
typedef struct {
    Upgrade *upgrade;
    Draft draft;
    const Node *old;
    Node *new;
} Step;

static const Node *upgrade_schema(const Step *outer, const Node *node);

static bool is_named(const Entry *entry, const char *keyword)
{
    return strcasecmp(entry->key->text, keyword) == 0;
}

static const Entry *entry_named(const Node *schema, const char *keyword)
{
    for_each(entry, schema->entries)
        if (is_named(entry, keyword))
            return entry;
    return NULL;
}

static const Node *operand(const Node *schema, const char *keyword)
{
    const Entry *entry = entry_named(schema, keyword);
    return entry ? entry->value : NULL;
}

static bool is_word(const Node *node, const char *word)
{
    return node && node->kind == NODE_SCALAR && strcasecmp(node->text, word) == 0;
}

static bool is_flag(const Node *node)
{
    return node && node->is_plain && (is_word(node, "true") || is_word(node, "false"));
}

static Node *make_node(const Step *step, NodeKind kind, int line, const char *text)
{
    Node *node = arena_alloc(step->upgrade->arena, sizeof *node);
    *node = (Node){kind, line, text};
    return node;
}

static void keep(const Step *step, const Entry *entry, const Node *value)
{
    list_add(step->upgrade->arena, &step->new->entries, (Entry){entry->key, value});
}

static void put(const Step *step, const Entry *entry, const char *keyword, const Node *value)
{
    keep(step, &(Entry){make_node(step, NODE_SCALAR, entry->key->line, keyword)}, value);
}

static void refuse(const Step *step, const Entry *entry, const char *fault)
{
    problem_add(step->upgrade->problems, entry->key->line, "`%.80s` %s", entry->key->text, fault);
}

static void warn(const Step *step, const Entry *entry, const char *fault)
{
    problem_add(step->upgrade->warnings, entry->key->line, "`%.80s` %s", entry->key->text, fault);
}

static Draft declared_draft(Upgrade *upgrade, const Node *node)
{
    for (Draft draft = 0; draft < COUNT(DRAFTS); draft++)
        if (fnmatch(arena_format(upgrade->arena, "http?(s)://%s?(#)", DRAFTS[draft].address),
                    node->text, FNM_EXTMATCH) == 0)
            return draft;
    if (fnmatch("http?(s)://json-schema.org/schema?(#)", node->text, FNM_EXTMATCH) == 0)
        return DRAFT_UNDECLARED; /* "the latest", as some generators write */
    problem_add(upgrade->problems, node->line,
                "`%.200s` is none of the drafts that Reach reads: 2020-12, 2019-09, draft-07, "
                "draft-06 and draft-04; remove `$schema` if the schema means the same in 2020-12",
                node->text);
    return DRAFT_UNDECLARED;
}

static const Node *upgrade_each(const Step *step, const Node *node)
{
    Node *copy = tree_copy(step->upgrade->arena, node);
    for_each(entry, copy->entries)
        entry->value = upgrade_schema(step, entry->value);
    return copy;
}

/* Where no draft is declared, a list under `items` is as likely a stray `-`, which would leave all
 * but the first item unchecked. A tuple also says where it ends. */
static bool is_tuple(const Step *step)
{
    const Node *items = operand(step->old, "items");
    const Node *most = operand(step->old, "maxItems");
    if (!items || items->kind != NODE_LIST || operand(step->old, "prefixItems"))
        return false;
    if (step->draft != DRAFT_UNDECLARED)
        return step->draft < DRAFT_2020;
    return operand(step->old, "additionalItems") ||
           (most && strtoul(most->text, NULL, 0) <= items->entries.count);
}

static void upgrade_additional_items(const Step *step, const Entry *entry)
{
    if (is_tuple(step))
        put(step, entry, "items", upgrade_schema(step, entry->value));
    else if (step->draft < DRAFT_2020)
        warn(step, entry, "has no effect unless `items` is a list; remove it");
    else
        refuse(step, entry,
               "is not in JSON Schema 2020-12; write `prefixItems` for the first "
               "items, and `items` for the rest");
}

static void upgrade_dependencies(const Step *step, const Entry *entry)
{
    if (entry->value->kind != NODE_MAPPING) {
        refuse(step, entry, "takes lists of names or schemas, such as {a: [b, c]}");
        return;
    }
    Node *names = make_node(step, NODE_MAPPING, entry->value->line, "");
    Node *schemas = make_node(step, NODE_MAPPING, entry->value->line, "");
    for_each(each, entry->value->entries) {
        Node *home = each->value->kind == NODE_LIST ? names : schemas;
        list_add(step->upgrade->arena, &home->entries, *each);
    }
    if (operand(step->old, "dependentRequired") || operand(step->old, "dependentSchemas")) {
        refuse(step, entry,
               "is the older name of `dependentRequired` and `dependentSchemas`; "
               "move its entries there");
        return;
    }
    if (names->entries.count)
        put(step, entry, "dependentRequired", names);
    if (schemas->entries.count)
        put(step, entry, "dependentSchemas", upgrade_each(step, schemas));
}

/* What follows a `#` is an anchor. Some generators put the schema's own pointer there. */
static void upgrade_id(const Step *step, const Entry *entry)
{
    const char *text = entry->value->text;
    size_t size = strcspn(text, "#");
    const char *anchor = text + size + (text[size] == '#');
    int line = entry->value->line;
    if (size)
        put(step, entry, "$id",
            make_node(step, NODE_SCALAR, line, arena_slice(step->upgrade->arena, text, size)));
    if (*anchor && !strchr(anchor, '/') && !operand(step->old, "$anchor"))
        put(step, entry, "$anchor", make_node(step, NODE_SCALAR, line, anchor));
}

static bool has_type(const Node *types, const char *type)
{
    for_each(entry, types->entries)
        if (is_word(entry->value, type))
            return true;
    return is_word(types, type);
}

/* As OpenAPI 3.0.3 has it: `nullable` adds to `type`, and lifts no other keyword. */
static const Node *types_of(const Step *step, const Node *types)
{
    if (!is_word(operand(step->old, "nullable"), "true") || has_type(types, "null") ||
        types->kind == NODE_MAPPING)
        return types;
    Arena *arena = step->upgrade->arena;
    Node *list = types->kind == NODE_LIST ? tree_copy(arena, types)
                                          : make_node(step, NODE_LIST, types->line, "");
    if (types->kind != NODE_LIST)
        list_add(arena, &list->entries, (Entry){.value = types});
    list_add(arena, &list->entries,
             (Entry){.value = make_node(step, NODE_SCALAR, types->line, "null")});
    return list;
}

static void check_nullable(const Step *step, const Entry *entry)
{
    const Node *values = operand(step->old, "enum");
    bool lists_null = !values;
    for (size_t i = 0; values && i < values->entries.count; i++)
        lists_null |= values->entries.items[i].value->kind == NODE_NULL;
    if (!is_flag(entry->value))
        refuse(step, entry, "takes true or false");
    else if (is_word(entry->value, "true") && !lists_null)
        warn(step, entry, "lets no null past `enum`; list null there too");
    else if (is_word(entry->value, "true") && !operand(step->old, "type") &&
             (operand(step->old, "$ref") || operand(step->old, "allOf") ||
              operand(step->old, "anyOf") || operand(step->old, "oneOf")))
        warn(step, entry,
             "has no effect without a `type` beside it; to let null in, write "
             "`anyOf: [..., {type: \"null\"}]`");
}

/* In draft-04 and OpenAPI 3.0, `exclusiveMinimum` is a flag on `minimum`. Generators write it
 * under later drafts too, where it can mean nothing else. */
static bool upgrade_bound(const Step *step, const Entry *entry, const char *bound,
                          const char *exclusive)
{
    if (!is_named(entry, bound) && !is_named(entry, exclusive))
        return false;
    const Node *flag = operand(step->old, exclusive);
    if (!is_flag(flag) || !operand(step->old, bound))
        return false;
    if (is_named(entry, bound))
        put(step, entry, is_word(flag, "true") ? exclusive : bound,
            scalars_settle(entry->value, (Expected){.is_number = true}, step->upgrade->problems));
    return true;
}

static bool upgrade_older_form(const Step *step, const Entry *entry)
{
    if (is_named(entry, "items") && is_tuple(step)) {
        if (entry->value->entries.count)
            put(step, entry, "prefixItems", upgrade_each(step, entry->value));
    } else if (is_named(entry, "additionalItems")) {
        upgrade_additional_items(step, entry);
    } else if (is_named(entry, "dependencies")) {
        upgrade_dependencies(step, entry);
    } else if (is_named(entry, "nullable")) {
        check_nullable(step, entry);
    } else if (entry->value->kind == NODE_SCALAR &&
               (is_named(entry, "$id") || (step->draft == DRAFT_04 && is_named(entry, "id")))) {
        upgrade_id(step, entry);
    } else {
        return (is_named(entry, "$schema") && step->draft != DRAFT_2020) ||
               upgrade_bound(step, entry, "minimum", "exclusiveMinimum") ||
               upgrade_bound(step, entry, "maximum", "exclusiveMaximum");
    }
    return true;
}

/* A `type` can leave only one way to read a value such as `no`. */
static Expected expected_value(const Step *step, const Entry *entry)
{
    static const Node NO_TYPES;
    const Node *types = operand(step->old, "type") ?: &NO_TYPES;
    bool is_alone = types->entries.count <= 1U + has_type(types, "null");
    return (Expected){is_alone && has_type(types, "string"),
                      !entry->key->is_plain ||
                          (is_alone && (has_type(types, "number") || has_type(types, "integer")))};
}

static const Node *upgrade_operand(const Step *step, const Entry *entry, const Keyword *keyword)
{
    Problems *problems = step->upgrade->problems;
    switch (keyword->takes) {
    case TAKES_SCHEMA:
        return upgrade_schema(step, entry->value);
    case TAKES_SCHEMA_LIST:
    case TAKES_NAMED_SCHEMAS:
    case TAKES_PATTERNED_SCHEMAS:
        return upgrade_each(step, entry->value);
    case TAKES_TYPES:
        return types_of(step, entry->value);
    case TAKES_FLAG:
    case TAKES_NUMBER:
    case TAKES_DIVISOR:
    case TAKES_COUNT:
        return scalars_settle(entry->value, (Expected){.is_number = true}, problems);
    default:
        return is_named(entry, "const") || is_named(entry, "enum") || is_named(entry, "default") ||
                       is_named(entry, "examples")
                   ? scalars_settle(entry->value, expected_value(step, entry), problems)
                   : entry->value;
    }
}

static bool is_older_rule(const Entry *entry)
{
    return is_named(entry, "additionalItems") || is_named(entry, "dependencies");
}

/* Up to draft-07, a `$ref` stands for its whole schema. */
static bool is_overridden(const Step *step, const Entry *entry, const Keyword *keyword)
{
    if (step->draft > DRAFT_07 || !operand(step->old, "$ref") || is_named(entry, "$ref"))
        return false;
    bool is_rule = keyword ? keyword->holds || keyword->about == ABOUT_SAME : is_older_rule(entry);
    if (is_rule)
        warn(step, entry,
             "has no effect beside `$ref` in this draft; to have both hold, write "
             "`allOf: [{$ref: ...}]`");
    return is_rule || is_named(entry, "$id") || is_named(entry, "id");
}

static void check_draft_has(const Step *step, const Entry *entry, const Keyword *keyword)
{
    Upgrade *upgrade = step->upgrade;
    for (Draft later = step->draft + 1; later < COUNT(DRAFTS); later++)
        if (fnmatch(DRAFTS[later].new_rules, keyword->name, FNM_EXTMATCH) == 0)
            refuse(step, entry,
                   arena_format(upgrade->arena,
                                "is not in %s, so its rule would not hold; remove it, or declare "
                                "%s in `$schema`",
                                DRAFTS[step->draft].name, DRAFTS[later].name));
    if (step->draft == DRAFT_2019 && is_named(entry, "contains"))
        upgrade->contains_line = entry->key->line;
    if (step->draft == DRAFT_2019 && is_named(entry, "unevaluatedItems"))
        upgrade->unevaluated_items_line = entry->key->line;
}

static const Node *upgrade_schema(const Step *outer, const Node *node)
{
    Upgrade *upgrade = outer->upgrade;
    if (node->kind == NODE_SCALAR)
        return scalars_settle(node, (Expected){0}, upgrade->problems);
    if (node->kind != NODE_MAPPING)
        return node;
    const Node *declared = operand(node, "$schema");
    Step step = {upgrade, declared ? declared_draft(upgrade, declared) : outer->draft, node};
    step.new = make_node(&step, NODE_MAPPING, node->line, "");
    for_each(entry, node->entries) {
        const Keyword *keyword = keyword_named(entry->key->text);
        if (!keyword && !is_older_rule(entry) && !is_named(entry, "nullable")) {
            keep(&step, entry, entry->value);
            continue;
        }
        if (entry_named(node, entry->key->text) != entry) {
            problem_add(upgrade->problems, entry->key->line,
                        "duplicate key: `%.80s` is also there in another letter case; keep one of "
                        "them",
                        entry->key->text);
            break;
        }
        if (is_overridden(&step, entry, keyword) || upgrade_older_form(&step, entry))
            continue;
        if (keyword)
            check_draft_has(&step, entry, keyword);
        keep(&step, entry, keyword ? upgrade_operand(&step, entry, keyword) : entry->value);
    }
    return step.new;
}

const Node *schema_upgrade(const Node *node, Problems *problems, Problems *warnings)
{
    Upgrade upgrade = {problems, warnings, problems->arena};
    const Node *upgraded = upgrade_schema(&(Step){&upgrade, DRAFT_UNDECLARED}, node);
    if (upgrade.contains_line && upgrade.unevaluated_items_line)
        problem_add(problems, upgrade.unevaluated_items_line,
                    "`unevaluatedItems` overlooks the `contains` on line %d in 2019-09, and Reach "
                    "applies it as 2020-12 does; declare 2020-12 in `$schema`",
                    upgrade.contains_line);
    return upgraded;
}
