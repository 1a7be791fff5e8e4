#include "policy/manifest/decode.h"

#include "base/text.h"
#include "policy/manifest/values.h"
#include "policy/yaml/syntax.h"

static bool is_spelled(const Key *key, const char *name)
{
    return strcasecmp(key->name, name) == 0 ||
           (key->other_spelling && strcasecmp(key->other_spelling, name) == 0);
}

const Key *key_find(const KeyTable *table, Section section, const char *name)
{
    for (const Key *key = table->keys; key < table->keys + table->count; key++)
        if (key->section == section && is_spelled(key, name))
            return key;
    return NULL;
}

static const char *advice_on_key(Arena *arena, const KeyTable *table, Section section,
                                 const char *name)
{
    const char *lookalike = syntax_lookalike(name);
    if (lookalike)
        return arena_format(arena, ": it holds %s", lookalike);

    Spelling spelling = {.typed = name};
    const char *homes = "";
    const char *known = "";
    for (const Key *key = table->keys; key < table->keys + table->count; key++) {
        if (key->section == section)
            spelling_offer(&spelling, key->name);
        if (key->section == section && key->other_spelling)
            spelling_offer(&spelling, key->other_spelling);
        if (key->section == section)
            known = arena_join(arena, known, ", ", key->name);
        else if (is_spelled(key, name))
            homes = arena_join(arena, homes, " or ", table->sections[key->section].place);
    }
    if (*homes && !(spelling.best && spelling.distance == 1))
        return arena_format(arena, "; it belongs %s", homes);
    return spelling_advice(arena, &spelling, arena_format(arena, "; the keys here are %s", known));
}

static void report_shape(Manifest *manifest, const KeyTable *table, Section section,
                         const Node *node)
{
    const char *lookalike = syntax_lookalike(node->text);
    problem_add(&manifest->problems, node->line, "expected `key: value` lines %s, but found %s%s%s",
                table->sections[section].place,
                node->kind == NODE_LIST ? "a list; remove the `-`"
                                        : "plain text; put a space after each colon",
                lookalike ? ". The text holds " : "", lookalike ? lookalike : "");
}

void decode_mapping(Manifest *manifest, const KeyTable *table, Section section, const Node *node,
                    void *target)
{
    if (node->kind == NODE_LIST || node->kind == NODE_SCALAR) {
        report_shape(manifest, table, section, node);
        return;
    }
    /* Two spellings of one key are still one key: an own one beats a merged one. */
    const Entry *chosen[table->count];
    memset(chosen, 0, sizeof chosen);
    for_each(entry, node->entries) {
        const char *name = entry->key->text;
        /* A top-level `x-` key is a place to keep anchors. */
        if (manifest->problems.overflowed || (section == SECTION_TOP && starts_with(name, "x-")))
            continue;
        const Key *key = key_find(table, section, name);
        if (!key) {
            problem_add(&manifest->problems, entry->key->line, "unknown key `%.80s` %s%s", name,
                        table->sections[section].place,
                        advice_on_key(&manifest->arena, table, section, name));
            continue;
        }
        const Entry **first = &chosen[key - table->keys];
        if (!*first || ((*first)->is_merged && !entry->is_merged))
            *first = entry;
        else if (entry->is_merged == (*first)->is_merged)
            problem_add(&manifest->problems, entry->key->line,
                        "duplicate key: `%s` is the same as `%s` on line %d; keep one of them",
                        name, (*first)->key->text, (*first)->key->line);
    }
    for (size_t i = 0; i < table->count; i++) {
        if (!chosen[i])
            continue;
        const Key *key = &table->keys[i];
        Value value = {manifest, key, chosen[i]->value, chosen[i]->key->line, table};
        if (key->is_list)
            decode_each(value, key->decode, (char *)target + key->offset);
        else
            key->decode(value, (char *)target + key->offset);
    }
}

void decode_section(Value value, void *field)
{
    if (value.table->sections[value.key->inner].record_size)
        *(int *)field = value.line;
    decode_mapping(value.manifest, value.table, value.key->inner, value.node, field);
}

static bool is_list(Value value)
{
    if (value.node->kind == NODE_MAPPING || value.node->kind == NODE_SCALAR)
        problem_add(&value.manifest->problems, value.line,
                    "`%s` takes a list; start each entry with `- %s: ...`", value.key->name,
                    value.table->sections[value.key->inner].first_key);
    return value.node->kind == NODE_LIST;
}

void decode_records(Value value, void *field)
{
    size_t size = value.table->sections[value.key->inner].record_size;
    DECLARED(char) records = {.line = value.line};
    size_t count = is_list(value) ? value.node->entries.count : 0;
    records.items = count ? list_make(&value.manifest->arena, count, size) : NULL;
    while (records.count < count) {
        const Node *node = value.node->entries.items[records.count].value;
        decode_section((Value){value.manifest, value.key, node, node->line, value.table},
                       records.items + size * records.count++);
    }
    memcpy(field, &records, sizeof records);
}

static Tool *tool_of_action(Value value, const Node *action)
{
    const Entry *name = NULL;
    for_each(entry, action->entries)
        if (entry->key &&
            is_spelled(key_find(value.table, SECTION_ACTION, "action"), entry->key->text) &&
            (!name || name->is_merged))
            name = entry;
    return name ? (Tool *)manifest_tool(value.manifest, name->value->text) : NULL;
}

void decode_actions(Value value, void *field)
{
    Manifest *manifest = field;
    if (!is_list(value))
        return;
    for_each(entry, value.node->entries) {
        Tool *known = tool_of_action(value, entry->value);
        Tool tool = {entry->value->line, .level = {LEVEL_WRITE}, .is_action = true};
        decode_mapping(manifest, value.table, known ? SECTION_ACTION : SECTION_TOOL, entry->value,
                       known ?: &tool);
        if (!known)
            list_add(&manifest->arena, &manifest->tools, tool);
    }
}
