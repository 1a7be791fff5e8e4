#include "policy/yaml/entries.h"

#include "base/text.h"

enum {
    LARGEST_UNINDEXED = 32
};

bool has_room(Problems *problems, const Node *node)
{
    if (node->entries.count < TREE_MAX_ENTRIES)
        return true;
    problem_add(problems, node->line,
                "more than %d entries in one list or mapping; match many values with a pattern or "
                "a folder, and move tools or cases to a second file that is used by itself",
                TREE_MAX_ENTRIES);
    return false;
}

static Entry *find_entry(Mapping *mapping, const char *key)
{
    const Node *node = mapping->node;
    if (node->entries.count <= LARGEST_UNINDEXED) {
        for_each(entry, node->entries)
            if (equal(entry->key->text, key))
                return entry;
        return NULL;
    }
    mapping->places = mapping->places ?: json_object();
    for (size_t i = json_object_size(mapping->places); i < node->entries.count; i++)
        json_object_set_new_nocheck(mapping->places, node->entries.items[i].key->text,
                                    json_integer((json_int_t)i));
    const json_t *place = json_object_get(mapping->places, key);
    return place ? &node->entries.items[json_integer_value(place)] : NULL;
}

/* Takes from `source` each key that `mapping` lacks, so that its own and earlier keys win. */
static bool merge(Mapping *mapping, const Node *source)
{
    if (source->kind != NODE_MAPPING) {
        problem_add(mapping->problems, source->line,
                    "`<<` takes a mapping or a list of mappings, such as `<<: *defaults`");
        return true;
    }
    for_each(entry, source->entries) {
        if (find_entry(mapping, entry->key->text))
            continue;
        if (!has_room(mapping->problems, mapping->node))
            return false;
        list_add(mapping->problems->arena, &mapping->node->entries,
                 (Entry){entry->key, entry->value, true});
    }
    return true;
}

static bool add_merge(Mapping *mapping, const Node *key, const Node *value)
{
    if (!key->is_plain)
        problem_add(mapping->problems, key->line,
                    "YAML readers differ on whether `<<` in quotes merges; remove the quotes");
    if (mapping->merge_key)
        problem_add(mapping->problems, key->line,
                    "duplicate key `<<`, first on line %d, and YAML readers differ on which wins; "
                    "write one, such as `<<: [*first, *second]`, where the first wins",
                    mapping->merge_key->line);
    mapping->merge_key = key;
    if (value->kind != NODE_LIST)
        return merge(mapping, value);
    for_each(source, value->entries)
        if (!merge(mapping, source->value))
            return false;
    return true;
}

bool mapping_add(Mapping *mapping, const Node *key, const Node *value)
{
    if (key->kind == NODE_LIST || key->kind == NODE_MAPPING) {
        problem_add(mapping->problems, key->line,
                    "a key must be a word; put quotes around text that starts with { or [");
        return true;
    }
    if (equal(key->text, "<<") && (key->is_plain || value->entries.count))
        return add_merge(mapping, key, value);
    Entry *known = find_entry(mapping, key->text);
    if (!known)
        list_add(mapping->problems->arena, &mapping->node->entries, (Entry){key, value, false});
    else if (known->is_merged)
        *known = (Entry){key, value, false};
    else
        problem_add(mapping->problems, key->line,
                    "duplicate key `%.80s`, first on line %d; keep one of them", key->text,
                    known->key->line);
    return true;
}

void mapping_finish(Mapping *mapping)
{
    json_decref(mapping->places);
}
