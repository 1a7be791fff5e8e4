#include "policy/manifest/outline.h"

#include "base/strings.h"
#include "policy/manifest/data_values.h"
#include "policy/manifest/decode.h"
#include "policy/manifest/headers.h"
#include "policy/manifest/keys.h"
#include "policy/manifest/rule_values.h"
#include "policy/manifest/values.h"

static json_t *section_shape(Section section);

static json_t *reference(const char *name)
{
    return json_pack("{so}", "$ref", json_sprintf("#/definitions/%s", name));
}

static json_t *one_or_list(json_t *item)
{
    return json_pack("{s[O{s[ss] so}]}", "anyOf", item, "type", "array", "null", "items", item);
}

static json_t *map_of(json_t *value)
{
    return json_pack("{s[ss] so}", "type", "object", "null", "additionalProperties", value);
}

static json_t *choice(const Key *key)
{
    json_t *words = json_array();
    for (const Word *word = key->words; word->word; word++) {
        if (equal(word->word, "true") || equal(word->word, "false"))
            json_array_append_new(words, json_boolean(word->value));
        json_array_append_new(words, json_string(word->word));
    }
    return json_pack("{so}", "enum", words);
}

static json_t *amount(const Key *key)
{
    const char *lifted = key->decode == decode_limit ? ", or none" : "";
    return json_pack("{so so}", "description",
                     json_sprintf("%s%s", amount_example(key->unit), lifted), "type",
                     key->unit == UNIT_MILLISECONDS ? json_string("string")
                                                    : json_pack("[ss]", "number", "string"));
}

static const struct {
    Decoder *decode;
    const char *definition;
} SHAPES[] = {
    {decode_text, "value"},        {decode_description, "text"}, {decode_texts, "values"},
    {decode_values, "values"},     {decode_patterns, "values"},  {decode_command, "values"},
    {decode_rates, "values"},      {decode_number, "number"},    {decode_uid, "number"},
    {decode_ratio, "number"},      {decode_share, "number"},     {decode_variables, "variables"},
    {decode_value_rules, "rules"}, {decode_schema, "schema"},    {decode_headers, "variables"},
};

/* For a decoder that is missing here it is null, which makes the schema invalid. */
static json_t *key_shape(const Key *key)
{
    Decoder *decode = key->decode;
    if (key->is_list)
        return decode == add_choice ? one_or_list(choice(key)) : reference("values");
    if (decode == decode_choice || decode == decode_added_approval)
        return choice(key);
    if (decode == decode_limit || decode == decode_amount)
        return amount(key);
    if (decode == decode_masks || decode == decode_secrets)
        return map_of(decode == decode_masks ? choice(key) : section_shape(key->inner));
    if (decode == decode_section)
        return section_shape(key->inner);
    if (decode == decode_records || decode == decode_actions) {
        /* An action takes any of a tool's keys. */
        bool are_tools = key->inner == SECTION_TOOL || key->inner == SECTION_ACTION;
        return json_pack("{s[ss] so}", "type", "array", "null", "items",
                         are_tools ? reference("tool") : section_shape(key->inner));
    }
    for (size_t i = 0; i < COUNT(SHAPES); i++)
        if (SHAPES[i].decode == decode)
            return reference(SHAPES[i].definition);
    return json_null();
}

static json_t *section_shape(Section section)
{
    json_t *keys = json_object();
    for (const Key *key = MANIFEST_KEYS.keys; key < MANIFEST_KEYS.keys + MANIFEST_KEYS.count;
         key++) {
        if (key->section != section)
            continue;
        json_object_set_new(keys, key->name, key_shape(key));
        if (key->other_spelling)
            json_object_set_new(keys, key->other_spelling, key_shape(key));
    }
    return json_pack("{s[ss] so s{sb} sb}", "type", "object", "null", "properties", keys,
                     "patternProperties", section == SECTION_TOP ? "^(<<$|x-)" : "^<<$", true,
                     "additionalProperties", false);
}

static json_t *definitions(void)
{
    json_t *all = json_pack("{s{s[sss]} s{s[ss]} s{s[ss]} s{s[ss]}}", "value", "type", "string",
                            "number", "boolean", "text", "type", "string", "null", "number", "type",
                            "number", "string", "schema", "type", "object", "boolean");
    json_object_set_new(all, "values", one_or_list(reference("value")));
    json_object_set_new(all, "variables", map_of(reference("value")));
    json_object_set_new(all, "rules",
                        json_pack("{s[ss] s{so} sb}", "type", "object", "null", "patternProperties",
                                  "^(allow|deny)_.+s(_regex)?$", reference("values"),
                                  "additionalProperties", false));
    json_object_set_new(all, "tool", section_shape(SECTION_TOOL));
    return all;
}

/* Draft 7 is the newest that all editors read. */
json_t *manifest_outline(void)
{
    json_t *outline = json_pack("{ss ss}", "$schema", "http://json-schema.org/draft-07/schema#",
                                "title", "A manifest for Reach");
    json_object_update_new(outline, section_shape(SECTION_TOP));
    json_object_set_new(outline, "definitions", definitions());
    return outline;
}
